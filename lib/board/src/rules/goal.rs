//! A goal's course: its plan, the wait for its tasks, and the check of their combined work.
//!
//! Its finished tasks become its parents. So its check, and its planner in a later
//! round, start from their work and are told their results, as any child is.

use super::link;
use super::status::{self, Transition, wrong_status};
use crate::*;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;

/// How far a goal has got.
#[derive(Debug, Clone, Copy, Serialize, JsonSchema)]
pub struct Standing {
    pub done: usize,
    /// Of accepted plans.
    pub tasks: usize,
    pub drafts: usize,
    /// Of its planner, its tasks and their reviews.
    pub cost_usd: f64,
}

/// `None` for a task that is no goal.
pub fn standing(tx: &Tx, goal: &Task) -> Result<Option<Standing>> {
    if !goal.is_goal() {
        return Ok(None);
    }
    let (drafts, tasks): (Vec<_>, Vec<_>) =
        tx.tasks_of(goal.id)?.into_iter().partition(Task::is_draft);
    Ok(Some(Standing {
        done: tasks.iter().filter(|task| task.status == Status::Done).count(),
        tasks: tasks.len(),
        drafts: drafts.iter().filter(|task| task.status != Status::Cancelled).count(),
        cost_usd: tx.cost_of(goal.id)?,
    }))
}

/// Its tasks that are neither finished nor drafts.
pub(super) fn open_tasks(tx: &Tx, goal: &Task) -> Result<Vec<TaskId>> {
    let tasks = if goal.is_goal() { tx.tasks_of(goal.id)? } else { Vec::new() };
    Ok(tasks
        .iter()
        .filter(|task| !task.status.is_final() && !task.is_draft())
        .map(|task| task.id)
        .collect())
}

/// Whether [`finish`] is what deals with the end of this run.
pub(super) fn is_decided_by(goal: &Task, run: &Run, outcome: Outcome) -> bool {
    let is_judged = matches!(outcome, Outcome::Completed | Outcome::VerifyFailed)
        || run.cause == Some(Cause::MergeConflict);
    goal.is_goal() && run.is_supervised() && is_judged
}

pub(super) fn finish(tx: &Tx, goal: &mut Task, run: &Run, outcome: Outcome) -> Result<()> {
    goal.consecutive_failures = 0;
    goal.free_retries = 0;
    let summary = run.summary.as_deref().map(|summary| text::head(summary, bounds::NOTE));
    if run.kind == RunKind::Plan {
        goal.result.clone_from(&run.summary);
        tx.emit(run, EventKind::Planned, json!({"summary": summary}))?;
        return propose(tx, goal);
    }
    tx.emit(run, outcome, json!({"cause": run.cause, "error": run.error, "summary": summary}))?;
    if !open_tasks(tx, goal)?.is_empty() {
        return status::change(tx, goal, Transition::AwaitTasks);
    }
    if outcome == Outcome::Completed {
        return status::change(tx, goal, Transition::Pass);
    }
    let Some(limit) = limit_reached(tx, goal)? else {
        return status::change(tx, goal, Transition::Retry(None));
    };
    let reason =
        format!("its check still fails, and {limit}: {}", run.error.as_deref().unwrap_or_default());
    status::change(tx, goal, Transition::Block(Some(reason)))?;
    tx.emit(run, EventKind::GaveUp, json!({"reason": goal.reason, "failures": 0}))
}

fn limit_reached(tx: &Tx, goal: &Task) -> Result<Option<String>> {
    let Some(Plan { max_rounds, max_cost, rounds, .. }) = goal.plan else { return Ok(None) };
    Ok(match max_cost {
        _ if rounds >= max_rounds.get() => Some(format!("its max_rounds ({max_rounds}) are spent")),
        Some(most) if most.less(tx.cost_of(goal.id)?) <= 0.0 => {
            Some(format!("its max_cost (${}) is spent", most.0))
        }
        _ => None,
    })
}

fn propose(tx: &Tx, goal: &mut Task) -> Result<()> {
    let drafts = standing(tx, goal)?.map_or(0, |standing| standing.drafts);
    if drafts > 0 && goal.plan.as_ref().is_some_and(|plan| plan.yes) {
        return accept(tx, goal);
    }
    goal.reason = (drafts == 0).then(|| "the planner added no task".into());
    status::change(tx, goal, Transition::Review)?;
    let summary = goal.result.as_deref().map(|summary| text::head(summary, bounds::NOTE));
    tx.emit(
        goal.id,
        EventKind::Review,
        json!({"summary": summary, "reason": goal.reason, "drafts": drafts}),
    )
}

/// Lets the drafts go. One that a person has cancelled is struck out, so nothing waits for it.
pub(super) fn accept(tx: &Tx, goal: &mut Task) -> Result<()> {
    let drafts = tx.tasks_of(goal.id)?.into_iter().filter(Task::is_draft);
    let (struck, kept): (Vec<_>, Vec<_>) =
        drafts.partition(|draft| draft.status == Status::Cancelled);
    for draft in kept {
        let mut task = Task { held: None, ..tx.task(draft.id)? };
        for parent in struck.iter().filter(|parent| draft.parents.contains(&parent.id)) {
            link::remove(tx, parent, &mut task)?;
        }
        if task.status == Status::Todo {
            status::change(tx, &mut task, Transition::Queue)?;
        } else {
            tx.save_task(&mut task)?;
        }
    }
    goal.plan.iter_mut().for_each(|plan| plan.rounds += 1);
    status::change(tx, goal, Transition::AwaitTasks)
}

/// For a goal that has no open task left.
pub(super) fn advance(tx: &Tx, goal: &mut Task) -> Result<()> {
    let tasks = tx.tasks_of(goal.id)?;
    let cancelled: Vec<_> =
        tasks.iter().filter(|task| task.status == Status::Cancelled).map(|task| task.id).collect();
    if !cancelled.is_empty() {
        let reason = format!(
            "it lacks the cancelled {}; `kb reopen {}`, or do without with `kb unblock {}`",
            text::tasks(&cancelled),
            cancelled[0],
            goal.id
        );
        status::change(tx, goal, Transition::Block(Some(reason)))?;
        return tx.emit(goal.id, EventKind::Blocked, json!({"reason": goal.reason}));
    }
    for task in &tasks {
        if !goal.parents.contains(&task.id) && !link::descends_from(tx, task.id, goal.id)? {
            link::insert(tx, task, goal)?;
        }
    }
    if goal.verify.is_some() {
        status::change(tx, goal, Transition::Recheck)?;
        return tx.emit(goal.id, EventKind::Promoted, json!({}));
    }
    status::change(tx, goal, Transition::Finish)?;
    tx.emit(goal.id, Outcome::Completed, json!({}))
}

/// For a goal that a person unblocks: its cancelled tasks are no longer part of it.
pub(super) fn do_without_cancelled(tx: &Tx, goal: &mut Task) -> Result<()> {
    for task in tx.tasks_of(goal.id)?.into_iter().filter(|task| task.status == Status::Cancelled) {
        if goal.parents.contains(&task.id) {
            link::remove(tx, &task, goal)?;
        }
        tx.save_task(&mut Task { goal: None, ..task })?;
    }
    Ok(())
}

/// The goal of a task that is open again waits for it again.
pub(super) fn await_again(tx: &Tx, task: &Task) -> Result<()> {
    let Some(id) = task.goal.filter(|_| !task.is_draft()) else { return Ok(()) };
    let mut goal = tx.task(id)?;
    if goal.status == Status::Done || (goal.status == Status::Blocked && goal.held.is_some()) {
        status::change(tx, &mut goal, Transition::AwaitTasks)?;
        tx.emit(
            id,
            EventKind::Reopened,
            json!({"reason": format!("its task {} was reopened", task.id)}),
        )?;
    }
    Ok(())
}

pub(super) fn refuse_while_tasks_are_open(tx: &Tx, goal: &Task) -> Result<()> {
    match open_tasks(tx, goal)? {
        open if open.is_empty() => Ok(()),
        open => Err(wrong_status(
            goal,
            &format!(
                "a goal is done when its tasks are, so finish or cancel {}",
                text::tasks(&open)
            ),
        )),
    }
}
