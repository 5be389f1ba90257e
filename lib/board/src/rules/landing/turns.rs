//! Tasks that conflict in the same file are repaired one on top of another.
//!
//! Repaired side by side, they would conflict with each other again. So each waits while the one
//! ahead is with its worker. If that one then stops for a review, the next is built on its repair,
//! and a person can review them all in one pass.
//!
//! Such a repair is measured from the work below it, so it is right only together with that. It
//! lands after that work, and is made again if anything else becomes of that.

use super::queue;
use crate::rules::status::{self, Transition};
use crate::*;
use serde_json::json;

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
    if let Some(Below::Unlanded(id)) =
        what_is_below(tx, task)?.filter(|_| task.status == Status::Landing)
    {
        return Ok(Some(id));
    }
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

/// What has become of the work that a repair is built on.
enum Below {
    Unlanded(TaskId),
    Landed,
    /// It has been rejected, cancelled or changed.
    Gone(TaskId),
}

fn what_is_below(tx: &Tx, task: &Task) -> Result<Option<Below>> {
    let Some(id) = task.on_top_of() else { return Ok(None) };
    let other = tx.outline(id)?;
    Ok(Some(match other.status {
        _ if !is_built_on_work_of(task, &other) => Below::Gone(id),
        Status::Review | Status::Landing => Below::Unlanded(id),
        _ if other.landed.as_ref().map(|landed| &landed.work)
            == other.work.as_ref().map(|work| &work.commit) =>
        {
            Below::Landed
        }
        _ => Below::Gone(id),
    }))
}

/// For just before landings are claimed. No repair then has work below it that will never land.
pub(in crate::rules) fn settle_repairs(tx: &Tx) -> Result<()> {
    // One that is made again takes those above it along.
    while let Some((mut task, below)) = next_to_settle(tx)? {
        let on_top_of = task.landing.as_mut().and_then(|landing| landing.on_top_of.take());
        match below {
            Below::Gone(other) => {
                start_over(tx, task, on_top_of.and_then(|one| one.own_change), other)?
            }
            _ => tx.save_task(&mut task)?,
        }
    }
    Ok(())
}

fn next_to_settle(tx: &Tx) -> Result<Option<(Task, Below)>> {
    for task in tx.landing_tasks()?.into_iter().filter(|task| task.landing_run().is_none()) {
        if let Some(below @ (Below::Landed | Below::Gone(_))) = what_is_below(tx, &task)? {
            return Ok(Some((task, below)));
        }
    }
    Ok(None)
}

/// Its next run puts its own change on the target alone. If a person has decided anything
/// since that was approved, they review the whole of it again.
fn start_over(tx: &Tx, mut task: Task, own_change: Option<Change>, other: TaskId) -> Result<()> {
    let restacked = task.work.as_ref().map(Work::change);
    if let Some(approval) = &mut task.gate.approval {
        let stands = own_change.is_some() && approval.is_after_repair;
        *approval = Approval {
            change: own_change.unwrap_or(approval.change.clone()),
            by: if stands { approval.by } else { Approver::Check },
            is_after_repair: false,
            restacked,
        };
        let seen = task.gate.seen.take().filter(|_| stands);
        task.gate.seen = seen.map(|seen| Seen { change: approval.change.clone(), ..seen });
    }
    let landing = task.landing.get_or_insert_default();
    landing.rounds = landing.rounds.saturating_sub(1);
    status::change(tx, &mut task, Transition::Recheck)?;
    let reason = format!("the work of task {other}, which its repair was built on, will not land");
    tx.emit(task.id, EventKind::Restacked, json!({"reason": reason}))
}

fn standing(tx: &Tx, task: &Task) -> Result<Ahead> {
    Ok(match (task.status, task.wait()) {
        _ if task.land.is_none() => Ahead::Gone,
        (Status::Ready | Status::Running, _) => Ahead::Moving,
        (Status::Review, _) => Ahead::InReview,
        (Status::Landing, _) if matches!(what_is_below(tx, task)?, Some(Below::Unlanded(_))) => {
            Ahead::Queued
        }
        (Status::Landing, None) if queue::undone_ancestors(tx, task)?.is_empty() => Ahead::Moving,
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
    task.demands().review && other.has_work_to_land() && !is_built_on_work_of(task, other)
}

/// On that work as it is now.
fn is_built_on_work_of(task: &Task, other: &Task) -> bool {
    let mut ours = task.work.iter().flat_map(|work| &work.built_on);
    ours.any(|one| {
        one.task == other.id && Some(&one.change) == other.work.as_ref().map(Work::change).as_ref()
    })
}

fn is_built_on(task: &Task, other: TaskId) -> bool {
    task.work.as_ref().is_some_and(|work| work.is_built_on(other))
}
