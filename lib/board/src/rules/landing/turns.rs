//! Tasks that conflict in the same file are repaired one on top of another.
//!
//! Repaired side by side, they would conflict with each other again. So each waits while the one
//! ahead is with its worker. If that one then stops for a review, the next is built on its repair,
//! and a person can review them all in one pass.

use super::queue;
use crate::*;

pub(super) enum Turn {
    /// It goes back now, to be built on the target and on this task's work.
    Now(Option<TaskId>),
    After(TaskId),
}

/// What a task that has gone back for a conflict means to those behind it.
#[derive(PartialEq)]
enum Ahead {
    /// It is with its worker, or about to land.
    Moving,
    InReview,
    /// It is repaired and approved, and waits for the one that it is built on.
    Queued,
    Gone,
}

/// If the task goes back now, that is recorded.
pub(super) fn take(tx: &Tx, task: &Task, files: &[String]) -> Result<Turn> {
    let name = queue::name_of(task);
    let mut state = tx.queue_state(&name)?;
    let mut rivals = Vec::new();
    for (id, its_files) in std::mem::take(&mut state.reworks) {
        let other = tx.outline(id)?;
        let standing = standing(tx, &other)?;
        if id == task.id || standing == Ahead::Gone {
            continue;
        }
        if its_files.iter().any(|file| files.contains(file)) && !is_built_on(&other, task.id) {
            rivals.push((other, standing));
        }
        state.reworks.push((id, its_files));
    }
    if let Some((other, _)) =
        rivals.iter().rfind(|(other, standing)| holds_back(task, other, standing))
    {
        return Ok(Turn::After(other.id));
    }
    state.reworks.push((task.id, files.into()));
    tx.save_queue_state(&name, &state)?;
    let below = rivals.last().map(|(other, _)| other).filter(|other| can_go_on_top(task, other));
    Ok(Turn::Now(below.map(|other| other.id)))
}

/// The task whose turn `task` is still waiting out.
pub fn ahead_of(tx: &Tx, task: &Task) -> Result<Option<TaskId>> {
    let Some(id) = task.wait().and_then(|wait| wait.behind) else { return Ok(None) };
    let other = tx.outline(id)?;
    Ok(holds_back(task, &other, &standing(tx, &other)?).then_some(id))
}

/// The task whose work the task's repair is built on, unless that has been rejected or cancelled since.
pub fn below(tx: &Tx, task: &Task) -> Result<Option<TaskId>> {
    let Some(id) = task.on_top_of() else { return Ok(None) };
    let other = tx.outline(id)?;
    let stands = matches!(other.status, Status::Review | Status::Landing) || other.landed.is_some();
    Ok((stands && !is_built_on(&other, task.id)).then_some(id))
}

fn standing(tx: &Tx, task: &Task) -> Result<Ahead> {
    Ok(match (task.status, task.wait()) {
        _ if task.land.is_none() => Ahead::Gone,
        (Status::Ready | Status::Running, _) => Ahead::Moving,
        (Status::Review, _) => Ahead::InReview,
        (Status::Landing, None) if queue::undone_ancestors(tx, task)?.is_empty() => Ahead::Moving,
        (Status::Landing, Some(wait)) if wait.behind.is_some() && task.on_top_of().is_some() => {
            Ahead::Queued
        }
        _ => Ahead::Gone,
    })
}

/// A task that itself waits to land holds nobody back, so no two wait for each other.
fn holds_back(task: &Task, other: &Task, standing: &Ahead) -> bool {
    match standing {
        Ahead::Moving => true,
        Ahead::InReview => !can_go_on_top(task, other),
        Ahead::Queued | Ahead::Gone => false,
    }
}

/// With no review of its own to come, a task loses nothing by waiting.
fn can_go_on_top(task: &Task, other: &Task) -> bool {
    let Some(theirs) = other.work.as_ref().filter(|work| work.conflicts.is_empty()) else {
        return false;
    };
    let mut ours = task.work.iter().flat_map(|work| &work.built_on);
    task.demands().review && !ours.any(|one| one.task == other.id && one.change == theirs.change())
}

fn is_built_on(task: &Task, other: TaskId) -> bool {
    task.work.iter().flat_map(|work| &work.built_on).any(|one| one.task == other)
}
