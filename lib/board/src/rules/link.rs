//! Dependencies between tasks that already exist. The graph has no cycle.

use super::access::{Action, authorize};
use super::landing;
use super::status::{self, Transition, wrong_status};

use crate::*;
use serde_json::json;
use std::collections::{HashSet, VecDeque};

/// Makes `child` wait for `parent`. A running child waits from its next attempt.
pub fn link(tx: &Tx, parent: &TaskRef, child: &TaskRef, by: &Actor) -> Result<Task> {
    authorize(tx, by, Action::Link, Some(child))?;
    authorize(tx, by, Action::Read, Some(parent))?;
    let parent = tx.named(parent)?;
    let mut child = tx.named(child)?;
    if child.parents.contains(&parent.id) {
        return Ok(child);
    }
    if child.status.is_final() {
        return Err(wrong_status(&child, "it is too late for it to wait"));
    }
    refuse_own_goal(tx, parent.id, &child)?;
    insert(tx, &parent, &mut child)?;
    if child.status == Status::Ready {
        status::apply(&mut child, Transition::Queue, tx.now.wall)?;
    }
    relinked(tx, child, &parent, EventKind::Linked)
}

/// The caller saves `child`.
pub(super) fn insert(tx: &Tx, parent: &Task, child: &mut Task) -> Result<()> {
    if descends_from(tx, parent.id, child.id)? {
        return Err(invalid!(
            "task {} cannot wait for task {}: that would make a cycle",
            child.id,
            parent.id
        ));
    }
    child.waiting_on += u32::from(parent.holds_children());
    tx.insert_link(parent.id, child.id)
}

pub fn unlink(tx: &Tx, parent: &TaskRef, child: &TaskRef, by: &Actor) -> Result<Task> {
    authorize(tx, by, Action::Link, Some(child))?;
    authorize(tx, by, Action::Read, Some(parent))?;
    let parent = tx.named(parent)?;
    let mut child = tx.named(child)?;
    if !child.parents.contains(&parent.id) {
        return Err(invalid!(
            "task {} is not a parent of task {}; name the parent first",
            parent.id,
            child.id
        ));
    }
    remove(tx, &parent, &mut child)?;
    relinked(tx, child, &parent, EventKind::Unlinked)
}

/// The caller saves `child`.
pub(super) fn remove(tx: &Tx, parent: &Task, child: &mut Task) -> Result<()> {
    child.waiting_on -= u32::from(parent.holds_children());
    tx.delete_link(parent.id, child.id)
}

/// A goal waits for its tasks, though it has no link to them yet.
pub(super) fn refuse_own_goal(tx: &Tx, parent: TaskId, child: &Task) -> Result<()> {
    match child.goal {
        Some(goal) if descends_from(tx, parent, goal)? => {
            Err(invalid!("a task cannot wait for its own goal, task {goal}; that is a cycle"))
        }
        _ => Ok(()),
    }
}

fn relinked(tx: &Tx, mut child: Task, parent: &Task, kind: EventKind) -> Result<Task> {
    child.parents = tx.parents(child.id)?;
    tx.save_task(&mut child)?;
    tx.emit(child.id, kind, json!({"parent": parent.id}))?;
    Ok(child)
}

pub(super) fn descends_from(tx: &Tx, task: TaskId, ancestor: TaskId) -> Result<bool> {
    let mut seen = HashSet::from([task]);
    let mut stack = vec![task];
    while let Some(next) = stack.pop() {
        stack.extend(tx.parents(next)?.into_iter().filter(|&parent| seen.insert(parent)));
    }
    Ok(seen.contains(&ancestor))
}

/// The task that keeps `task` from ever being done unless a person acts: the task itself,
/// or an ancestor, that is blocked, in review, cancelled or kept from landing.
///
/// `known` carries answers from one call to the next within a transaction.
pub fn obstacle(tx: &Tx, task: &Task, known: &mut Obstacles) -> Result<Option<(TaskId, Status)>> {
    let mut seen = HashSet::from([task.id]);
    let mut stack = vec![task.id];
    while let Some(id) = stack.pop() {
        let found = match known.get(&id) {
            Some(&found) => found,
            None => {
                let next = tx.outline(id)?;
                stack.extend(awaited(tx, &next)?.into_iter().filter(|&other| seen.insert(other)));
                let is_stuck = match next.status {
                    Status::Landing => landing::queue::is_stuck(tx, &next),
                    status => status.is_settled() && status != Status::Done,
                };
                is_stuck.then_some((id, next.status))
            }
        };
        if found.is_some() {
            known.insert(task.id, found);
            return Ok(found);
        }
    }
    known.extend(seen.into_iter().map(|id| (id, None)));
    Ok(None)
}

/// The tasks that `task` waits for now: to start, or to land.
pub fn awaited(tx: &Tx, task: &Task) -> Result<Vec<TaskId>> {
    let mut others = Vec::new();
    if task.status == Status::Todo {
        others = task.parents.iter().map(|&id| tx.outline(id)).collect::<Result<_>>()?;
        others.retain(Task::holds_children);
        match task.held {
            Some(Hold::Draft) => others.extend(task.goal.map(|goal| tx.outline(goal)).transpose()?),
            Some(Hold::Tasks) => others
                .extend(tx.tasks_of(task.id)?.into_iter().filter(|task| !task.status.is_final())),
            None => {}
        }
    } else if task.status == Status::Landing {
        others = landing::queue::unlanded_ancestors(tx, task)?;
        others.retain(|other| other.status != Status::Done);
    }
    Ok(others.iter().map(|other| other.id).chain(landing::turns::ahead_of(tx, task)?).collect())
}

/// The first `most` tasks that cannot start or land until `task` moves on, the nearest first.
pub fn held_up_by(tx: &Tx, task: &Task, most: usize) -> Result<Vec<TaskId>> {
    let mut held = Vec::new();
    let mut open = VecDeque::from([task.clone()]);
    while let Some(parent) = open.pop_front() {
        for child in tx.children_in_brief(parent.id)? {
            if held.len() == most {
                return Ok(held);
            }
            let waits = match child.status {
                Status::Todo => parent.holds_children(),
                status => status == Status::Landing,
            };
            if waits && !held.contains(&child.id) {
                held.push(child.id);
                open.push_back(child);
            }
        }
    }
    Ok(held)
}

pub type Obstacles = std::collections::HashMap<TaskId, Option<(TaskId, Status)>>;
