//! The order in which tasks land, and how long one that met an obstacle waits.

use crate::rules::status::{self, Transition};
use crate::*;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, HashMap, HashSet};

/// The name of the merge queue that the task is in, or would be in.
pub fn name_of(task: &Task) -> String {
    queue_name(task.repo().unwrap_or("".as_ref()), task.target().unwrap_or_default())
}

/// The ancestors that must be on the task's target before it: those that are not
/// done, and those that are done with a change that kb has not landed there.
pub fn unlanded_ancestors(tx: &Tx, task: &Task) -> Result<Vec<Task>> {
    Ok(unlanded_links(tx, task)?.into_iter().map(|(ancestor, _)| ancestor).collect())
}

/// Those of the [`unlanded_ancestors`] that are not done.
pub fn undone_ancestors(tx: &Tx, task: &Task) -> Result<Vec<Task>> {
    let mut ancestors = unlanded_ancestors(tx, task)?;
    ancestors.retain(|other| other.status != Status::Done);
    Ok(ancestors)
}

/// The [`unlanded_ancestors`], each with those of its children that lead to `task`.
pub fn unlanded_links(tx: &Tx, task: &Task) -> Result<Vec<(Task, Vec<TaskId>)>> {
    let is_there = |landed: &Landed| Some(&*landed.target.branch) == task.target();
    let mut unlanded = Vec::new();
    let mut children: HashMap<_, _> = task.parents.iter().map(|&id| (id, vec![task.id])).collect();
    let mut stack = task.parents.clone();
    while let Some(id) = stack.pop() {
        let ancestor = tx.task(id)?;
        if ancestor.status != Status::Done {
            unlanded.push(ancestor);
        } else if ancestor.repo() == task.repo() && !ancestor.landed.as_ref().is_some_and(is_there)
        {
            for &parent in &ancestor.parents {
                if !children.contains_key(&parent) {
                    stack.push(parent);
                }
                children.entry(parent).or_default().push(id);
            }
            if ancestor.work.as_ref().is_some_and(|work| !work.is_empty()) {
                unlanded.push(ancestor);
            }
        }
    }
    let with_children = |ancestor: Task| {
        let children = children.remove(&ancestor.id).unwrap_or_default();
        (ancestor, children)
    };
    Ok(unlanded.into_iter().map(with_children).collect())
}

/// Parents first, then by priority, then the oldest. A task is left out if it must
/// follow one that is neither done nor among these, unless it is one of the `stacked`.
pub fn in_order(tx: &Tx, tasks: Vec<Task>, stacked: &[TaskId]) -> Result<Vec<Task>> {
    let rank = |task: &Task| (task.priority, Reverse(task.id));
    let given: HashSet<_> = tasks.iter().map(|task| task.id).collect();
    let mut free = BinaryHeap::new();
    let mut followers = HashMap::<TaskId, Vec<TaskId>>::new();
    // Each task, with how many it must still follow.
    let mut unplaced = HashMap::new();
    for task in tasks {
        let mut before = unlanded_ancestors(tx, &task)?;
        let may_go_first = stacked.contains(&task.id);
        before.retain(|other| {
            given.contains(&other.id) || (other.status != Status::Done && !may_go_first)
        });
        before.iter().for_each(|other| followers.entry(other.id).or_default().push(task.id));
        if before.is_empty() {
            free.push(rank(&task));
        }
        unplaced.insert(task.id, (task, before.len()));
    }
    let mut ordered = Vec::new();
    while let Some((_, Reverse(id))) = free.pop() {
        ordered.extend(unplaced.remove(&id).map(|(task, _)| task));
        for follower in followers.remove(&id).unwrap_or_default() {
            let Some((task, left)) = unplaced.get_mut(&follower) else { continue };
            *left -= 1;
            if *left == 0 {
                free.push(rank(task));
            }
        }
    }
    Ok(ordered)
}

/// Whether it is time for another try, unless a task is still ahead of it.
/// The watched files mean something only on the host that saw them.
pub fn is_over(tx: &Tx, wait: &Wait, is_on_its_host: bool) -> bool {
    let Watch { files, stamp } = &wait.watch;
    wait.behind.is_some()
        || wait.retry_at.is_some_and(|time| time <= tx.now.wall)
        || (is_on_its_host && !files.is_empty() && tx.site.stamp(files) != *stamp)
}

/// Whether the task waits for something that no tick will change.
pub fn is_stuck(tx: &Tx, task: &Task) -> bool {
    let lasts = |wait: &Wait| wait.needs_person() && !is_over(tx, wait, !tx.is_shared);
    task.landing_run().is_none() && task.wait().is_some_and(lasts)
}

/// The tasks that are stuck, under each reason.
pub fn stuck(tx: &Tx) -> Result<BTreeMap<String, Vec<Task>>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for task in tx.landing_tasks()?.into_iter().filter(|task| is_stuck(tx, task)) {
        groups.entry(task.reason.clone().unwrap_or_default()).or_default().push(task);
    }
    Ok(groups)
}

/// Whether [`retry_now`] has anything to do.
pub fn has_timed_waits(tx: &Tx) -> Result<bool> {
    Ok(tx.landing_tasks()?.iter().filter_map(Task::wait).any(|wait| wait.retry_at.is_some()))
}

/// Brings forward each try that is due at some time, for a person who has just mended something.
pub fn retry_now(tx: &Tx) -> Result<()> {
    for mut task in tx.landing_tasks()? {
        let wait = task.landing.as_mut().and_then(|landing| landing.wait.as_mut());
        if let Some(retry_at) = wait.and_then(|wait| wait.retry_at.as_mut()) {
            *retry_at = tx.now.wall;
            tx.save_task(&mut task)?;
        }
    }
    Ok(())
}

pub(super) fn end_waits_for_parent(tx: &Tx, parent: TaskId) -> Result<()> {
    for id in tx.children(parent)? {
        let mut child = tx.task(id)?;
        if child.landing_run().is_none()
            && child.wait().is_some_and(|wait| wait.obstacle == Obstacle::Parent)
        {
            status::change(tx, &mut child, Transition::Pass)?;
        }
    }
    Ok(())
}
