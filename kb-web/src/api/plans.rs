//! What is under way across tasks: goals, stacks and merge queues.

use kb_board::rules::landing::queue;
use kb_board::store::TaskFilter;
use kb_board::*;
use kb_ops::view::{Card, graph, words};
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet};

/// Of each status, so many tasks are looked at for goals and stacks.
const MOST: u32 = 500;

pub fn plans(tx: &Tx) -> Result<Value> {
    let mut open = Vec::new();
    for status in [Status::Running, Status::Review, Status::Landing, Status::Blocked, Status::Ready]
    {
        open.extend(tx.tasks(
            &TaskFilter { statuses: vec![status], ..TaskFilter::outlines() },
            TaskId(0),
            MOST,
        )?);
    }
    Ok(json!({"goals": goals(tx, &open)?, "stacks": stacks(tx, &open)?, "queues": queues(tx)?}))
}

fn goals(tx: &Tx, open: &[Task]) -> Result<Vec<Value>> {
    let mut ids = BTreeSet::from_iter(tx.waiting_goals()?);
    ids.extend(open.iter().filter(|task| task.is_goal()).map(|task| task.id));
    let goal = |id| {
        let task = tx.outline(id)?;
        let tasks: Vec<_> = tx.tasks_of(id)?.iter().map(|part| graph::node(part).1).collect();
        Ok(
            json!({"goal": graph::node(&task).1, "standing": words::goal(tx, &task)?, "tasks": tasks}),
        )
    };
    ids.into_iter().map(goal).collect()
}

/// Each is a task that has not landed, with all that is built on it.
fn stacks(tx: &Tx, open: &[Task]) -> Result<Vec<Vec<graph::Node>>> {
    let is_base =
        |task: &Task| task.stack == Some(true) && !task.holds_children() && !task.status.is_final();
    let bases: BTreeSet<_> = open.iter().filter(|task| is_base(task)).map(|task| task.id).collect();
    let mut stacks = Vec::new();
    for root in open
        .iter()
        .filter(|task| is_base(task) && !task.parents.iter().any(|id| bases.contains(id)))
    {
        let mut nodes = graph::around(tx, root.id, 50)?;
        nodes.retain(|_, node| !node.status.is_final());
        if nodes.len() > 1 {
            stacks.push(nodes.into_values().collect());
        }
    }
    Ok(stacks)
}

/// In the order of landing, and then those that wait for a task which is not in the queue.
fn queues(tx: &Tx) -> Result<Vec<Value>> {
    let mut queues = BTreeMap::<_, Vec<_>>::new();
    for task in tx.landing_tasks()? {
        queues.entry(queue::name_of(&task)).or_default().push(task);
    }
    let shown = |mut tasks: Vec<Task>| {
        let (repo, target) = (json!(tasks[0].repo()), json!(tasks[0].target()));
        let order: Vec<_> =
            queue::in_order(tx, tasks.clone(), &[])?.iter().map(|task| task.id).collect();
        tasks.sort_by_cached_key(|task| {
            order.iter().position(|&id| id == task.id).unwrap_or(usize::MAX)
        });
        let cards = tasks.into_iter().map(|task| Card::of(tx, task)).collect::<Result<Vec<_>>>()?;
        Ok(json!({"repo": repo, "target": target, "cards": cards}))
    };
    queues.into_values().map(shown).collect()
}
