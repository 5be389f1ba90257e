//! `kb unblock`, `kb release` and `kb cancel`.
//!
//! None of them takes a task from a live worker. On a running task each leaves
//! a request on the run, which counts when the supervisor closes it.

use super::access::{Action, authorize};
use super::lease::open_run;
use super::status::{self, Transition, wrong_status};
use super::{close, goal, inbox, link};
use crate::*;
use serde_json::json;

pub fn unblock(tx: &Tx, name: &TaskRef, by: &Actor) -> Result<Task> {
    authorize(tx, by, Action::Unblock, Some(name))?;
    let mut task = tx.named(name)?;
    match open_run(tx, &task)? {
        Some(run) if run.verdict == Some(VerdictKind::Blocked) => {
            request(tx, run, Request::Unblock)
        }
        _ if task.status == Status::Blocked => {
            if task.is_goal() {
                goal::do_without_cancelled(tx, &mut task)?;
            }
            status::change(tx, &mut task, Transition::Reset)?;
            tx.emit(task.id, EventKind::Unblocked, json!({}))?;
            Ok(task)
        }
        _ => Err(wrong_status(&task, "only a blocked task can be unblocked")),
    }
}

/// Stops the run and requeues the task, as no failure. A verdict already given stands.
pub fn release(tx: &Tx, name: &TaskRef, by: &Actor) -> Result<Task> {
    authorize(tx, by, Action::Release, Some(name))?;
    let task = tx.named(name)?;
    match open_run(tx, &task)? {
        Some(run) => request(tx, run, Request::Release).and_then(|_| tx.task(task.id)),
        None => Err(wrong_status(&task, "only a running task can be released")),
    }
}

/// A goal's open tasks go with it.
pub fn cancel(tx: &Tx, name: &TaskRef, by: &Actor) -> Result<Task> {
    authorize(tx, by, Action::Cancel, Some(name))?;
    for id in goal::open_tasks(tx, &tx.in_brief(name)?)? {
        cancel(tx, &TaskRef::Id(id), by)?;
    }
    let mut task = tx.named(name)?;
    match (open_run(tx, &task)?, task.status) {
        // The rest of its batch lands in a later run. If it is too late to stop, the task is done.
        (Some(run), Status::Landing) => {
            task.landing.get_or_insert_default().is_cancelled = true;
            tx.save_task(&mut task)?;
            request(tx, run, Request::Release)?;
            tx.task(task.id)
        }
        (Some(run), _) => request(tx, run, Request::Cancel),
        (_, Status::Cancelled) => Ok(task),
        (_, Status::Done) => Err(wrong_status(&task, "it is too late to cancel it")),
        _ => {
            if task.is_draft() {
                link::bypass(tx, &task)?;
            }
            status::change(tx, &mut task, Transition::Cancel(None))?;
            tx.emit(task.id, EventKind::Cancelled, json!({}))?;
            Ok(task)
        }
    }
}

/// Stops the task's worker as no failure, so that its next attempt begins with the new comments.
/// False if no worker is at work on it.
pub fn interrupt(tx: &Tx, name: &TaskRef, by: &Actor) -> Result<bool> {
    authorize(tx, by, Action::Release, Some(name))?;
    let task = tx.named(name)?;
    let Some(run) = open_run(tx, &task)?.filter(inbox::is_listening) else { return Ok(false) };
    let obstacle = match run.kind {
        RunKind::Manual | RunKind::Takeover => {
            "is held by hand, and kb has no worker there to resume"
        }
        RunKind::Delegated => "is part of a delegated call, which has only one attempt",
        _ => return request(tx, run, Request::Release).map(|_| true),
    };
    Err(invalid!("task {} {obstacle}; comment without interrupting", task.id))
}

/// A request replaces only a weaker one.
pub(super) fn request(tx: &Tx, mut run: Run, request: Request) -> Result<Task> {
    if run.request < Some(request) {
        run.request = Some(request);
        tx.save_run(&run)?;
        tx.emit(&run, EventKind::Requested, json!({"request": request}))?;
    }
    close::unless_supervised(tx, &run)
}
