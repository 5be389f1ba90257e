//! The one place where a task's status changes.
//!
//! A rule says what has happened to the task. This checks that it can happen,
//! and keeps the fields that depend on the status in step with it.

use crate::time::Time;
use crate::{
    Error, EventKind, Hold, Landing, Question, Result, RunId, Status, Task, Turn, Tx, invalid,
};
use serde_json::json;

#[derive(Debug, Clone)]
pub enum Transition {
    /// To `todo` or `ready`, whichever its parents and `not_before` now allow.
    Queue,
    Start(RunId),
    /// Back to the queue after a run, to start no sooner than this.
    Retry(Option<Time>),
    /// Back to the queue, with its result and its counts of retries cleared.
    Reset,
    /// As `Reset`, from `done` or `cancelled`.
    Reopen,
    /// As `Reset`, from `landing` or a reviewer's run, and with its rounds of those still counted.
    SendBack,
    /// Back to the queue, for its check alone.
    Recheck,
    /// Back to the queue, for a review by this profile.
    Submit(String),
    Review,
    /// It is past its check and review: to `landing` if it has a target and a change, or else to `done`.
    Pass,
    /// A goal goes to `todo`, until its tasks are finished.
    AwaitTasks,
    Finish,
    /// Its pull request is merged, whatever it was doing.
    Merge,
    /// With the reason.
    Block(Option<String>),
    /// As `Block`, with a question as the reason.
    Ask(Option<String>, Question),
    Cancel(Option<String>),
}

impl Transition {
    fn can_follow(&self, status: Status) -> bool {
        use Status::*;
        match self {
            Self::Queue => matches!(status, Todo | Ready),
            Self::Start(_) => matches!(status, Todo | Ready | Review | Blocked),
            Self::Retry(_) | Self::Submit(_) => status == Running,
            Self::Review => matches!(status, Todo | Ready | Running),
            Self::Reset => matches!(status, Review | Landing | Blocked),
            Self::Reopen => status.is_final(),
            Self::SendBack => matches!(status, Running | Landing),
            Self::Recheck => !matches!(status, Ready | Cancelled),
            Self::Pass => matches!(status, Running | Review | Landing | Blocked | Done),
            Self::AwaitTasks => matches!(status, Running | Review | Blocked | Done),
            Self::Finish => matches!(status, Todo | Landing),
            Self::Merge => status != Running,
            Self::Block(_) | Self::Ask(..) | Self::Cancel(_) => !status.is_final(),
        }
    }
}

/// Changes the task and saves it.
pub(super) fn change(tx: &Tx, task: &mut Task, transition: Transition) -> Result<()> {
    let held = task.holds_children();
    apply(task, transition, tx.now.wall)?;
    tx.save_task(task)?;
    if task.is_goal() && !matches!(task.status, Status::Running | Status::Review) {
        drop_drafts(tx, task)?;
    }
    tell_children(tx, task, held)
}

/// A draft lasts only while its planner runs or its plan is in review. Its key is free for the next plan.
fn drop_drafts(tx: &Tx, goal: &Task) -> Result<()> {
    for id in tx.tasks_of(goal.id)?.iter().filter(|task| task.is_draft()).map(|task| task.id) {
        let mut draft = Task {
            goal: None,
            held: None,
            key: None,
            archived_at: Some(tx.now.wall),
            ..tx.task(id)?
        };
        if draft.status.is_final() {
            tx.save_task(&mut draft)?;
        } else {
            let reason = format!("it was part of a plan for task {} that was dropped", goal.id);
            change(tx, &mut draft, Transition::Cancel(Some(reason)))?;
        }
        tx.emit(id, EventKind::Archived, json!({"reason": draft.reason}))?;
    }
    Ok(())
}

/// Keeps the children of a changed task in step with it. `held` is what
/// [`Task::holds_children`] said before the change.
pub(super) fn tell_children(tx: &Tx, task: &Task, held: bool) -> Result<()> {
    if task.status.has_ended() {
        tx.release_afters(task.id)?;
    }
    match (held, task.holds_children()) {
        (true, false) => tx.stop_waiting_on(task.id)?,
        (false, true) => {
            for id in tx.children(task.id)? {
                let mut child = tx.task(id)?;
                child.waiting_on += 1;
                if child.status == Status::Ready {
                    apply(&mut child, Transition::Queue, tx.now.wall)?;
                }
                tx.save_task(&mut child)?;
            }
        }
        _ => {}
    }
    if task.stack == Some(true) && !task.holds_children() {
        restack_children(tx, task)?;
    }
    Ok(())
}

/// Each child that has finished on older work of `parent`, and has not landed, is checked again on the new.
fn restack_children(tx: &Tx, parent: &Task) -> Result<()> {
    for child in tx.children_in_brief(parent.id)? {
        if !matches!(child.status, Status::Review | Status::Landing | Status::Done) {
            continue;
        }
        if is_behind(&child, parent) && child.landed.is_none() && child.landing_run().is_none() {
            change(tx, &mut tx.task(child.id)?, Transition::Recheck)?;
            tx.emit(child.id, EventKind::Restacked, json!({"parent": parent.id}))?;
        }
    }
    Ok(())
}

/// Whether `parent` offers its children other work than `child` was stacked on.
pub(super) fn is_behind(child: &Task, parent: &Task) -> bool {
    let (Some(ours), Some(theirs)) = (&child.work, &parent.work) else { return false };
    parent.stack == Some(true)
        && !parent.holds_children()
        && ours
            .built_on
            .iter()
            .any(|old| old.task == parent.id && old.change.commit != theirs.commit)
}

/// As [`change`], for a caller that stores the task in its own way.
pub(super) fn apply(task: &mut Task, transition: Transition, now: Time) -> Result<()> {
    if !transition.can_follow(task.status) {
        let why =
            format!("task {} is {}, which {transition:?} cannot follow", task.id, task.status);
        return Err(Error::Impossible(why));
    }
    task.run = None;
    task.question = None;
    forget_landing(task, &transition);
    forget_review(task, &transition);
    forget_goal(task, &transition);
    task.status = match transition {
        Transition::Queue => task.queued_status(now),
        Transition::Start(run) => {
            task.run = Some(run);
            task.retry_at = None;
            Status::Running
        }
        Transition::Retry(at) => {
            task.retry_at = at;
            task.queued_status(now)
        }
        Transition::Recheck => {
            task.reason = None;
            task.archived_at = None;
            task.gate.turn = Some(Turn::Check);
            task.queued_status(now)
        }
        Transition::AwaitTasks => {
            task.held = Some(Hold::Tasks);
            task.reason = None;
            task.archived_at = None;
            Status::Todo
        }
        Transition::Submit(reviewer) => {
            task.gate.turn = Some(Turn::Review(reviewer));
            task.queued_status(now)
        }
        Transition::Reset | Transition::Reopen | Transition::SendBack => {
            task.gate.turn = None;
            task.gate.suspend_approval();
            if !matches!(transition, Transition::SendBack) {
                task.gate.suspended = None;
            }
            task.archived_at = None;
            task.reason = None;
            task.result = None;
            task.retry_at = None;
            task.consecutive_failures = 0;
            task.free_retries = 0;
            task.queued_status(now)
        }
        Transition::Review => {
            task.retry_at = None;
            Status::Review
        }
        Transition::Pass if task.target().is_some() && task.has_work_to_land() => {
            if task.approver().is_none() {
                return Err(Error::Impossible(format!(
                    "the work of task {} has no approval",
                    task.id
                )));
            }
            task.reason = None;
            task.archived_at = None;
            Status::Landing
        }
        Transition::Pass | Transition::Finish => {
            task.reason = None;
            Status::Done
        }
        Transition::Merge => {
            task.gate.turn = None;
            task.reason = None;
            task.retry_at = None;
            Status::Done
        }
        Transition::Block(reason) => {
            task.reason = reason;
            task.retry_at = None;
            Status::Blocked
        }
        Transition::Ask(reason, question) => {
            task.reason = reason;
            task.question = Some(question);
            task.retry_at = None;
            Status::Blocked
        }
        Transition::Cancel(reason) => {
            task.reason = reason;
            task.retry_at = None;
            Status::Cancelled
        }
    };
    Ok(())
}

fn forget_goal(task: &mut Task, transition: &Transition) {
    let Some(plan) = &mut task.plan else { return };
    match transition {
        Transition::Reset | Transition::Reopen => plan.rounds = 0,
        Transition::Recheck | Transition::Pass | Transition::Finish => task.held = None,
        _ => {}
    }
}

fn forget_review(task: &mut Task, transition: &Transition) {
    if !matches!(transition, Transition::Queue | Transition::Start(_) | Transition::Retry(_)) {
        task.gate.turn.take_if(|turn| *turn != Turn::Check);
    }
    if matches!(transition, Transition::Reset | Transition::Reopen) {
        task.gate.reviewed = None;
    }
    task.gate.has_asked_for_proof &= !matches!(transition, Transition::Reopen);
}

/// Drops what the merge queue knew of the task and no longer holds after `transition`.
fn forget_landing(task: &mut Task, transition: &Transition) {
    let mut landing = task.landing.take().unwrap_or_default();
    landing.run = None;
    landing.is_cancelled = false;
    landing.wait = None;
    landing.request.iter_mut().for_each(|request| request.awaits = None);
    match transition {
        Transition::Submit(_)
        | Transition::Review
        | Transition::Pass
        | Transition::Finish
        | Transition::Merge => landing.setback = None,
        Transition::Reset => {
            landing.rounds = 0;
            landing.on_top_of.iter_mut().for_each(|below| below.own_change = None);
        }
        Transition::Reopen => {
            landing.forget_merged_request();
            let earlier = task.landed.take().or(landing.earlier);
            let Landing { method, url, request, merged_before, reverse, .. } = landing;
            landing = Landing {
                earlier,
                method,
                url,
                request,
                merged_before,
                reverse,
                ..Landing::default()
            };
            task.gate.seen.iter_mut().for_each(|seen| seen.was_accepted = false);
        }
        _ => {}
    }
    task.landing = (landing != Landing::default()).then_some(landing);
}

/// A landing run may be about to put the task's work on its target, so nothing may change that work.
pub(super) fn refuse_while_landing(task: &Task) -> Result<()> {
    match task.landing_run() {
        Some(run) => Err(invalid!(
            "run {run} is landing task {id} now; wait for that, or stop it with `kb release {id}`",
            id = task.id
        )),
        None => Ok(()),
    }
}

/// The error for a request that the task's status rules out.
pub(super) fn wrong_status(task: &Task, advice: &str) -> Error {
    invalid!("task {} is {}; {advice}", task.id, task.status)
}

/// A parent whose stacked work was replaced since the task built on it.
pub(super) fn reworked_parent(tx: &Tx, task: &Task) -> Result<Option<crate::TaskId>> {
    let built_on = task.work.iter().flat_map(|work| &work.built_on);
    for old in built_on.filter(|old| task.parents.contains(&old.task)) {
        if is_behind(task, &tx.task(old.task)?) {
            return Ok(Some(old.task));
        }
    }
    Ok(None)
}
