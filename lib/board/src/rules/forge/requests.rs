//! What the forge's news of a pull request does to its task.
//!
//! A pass reads the board, asks the forge, and only then writes. So a rule that takes the task as
//! it was `seen` does nothing, and says so, if the task has moved meanwhile.

use crate::rules::landing::{moves, queue, request};
use crate::rules::status::{self, Transition};
use crate::rules::{lease, notes, steer};
use crate::*;
use serde_json::json;
use std::time::Duration;

/// A check may never start or never end, and must not hold up requests all night.
const PATIENCE: Duration = Duration::from_secs(60 * 60);

/// What a person with write access has said on a pull request.
pub struct Remark {
    /// It tells this from all else that the task has heard.
    pub id: String,
    pub author: String,
    pub text: String,
    /// It is the last of its thread, and is answered once the work is repaired.
    pub gets_reply: bool,
}

/// Why a pull request goes back to its author.
pub struct Feedback {
    pub setback: Setback,
    pub remarks: Vec<Remark>,
    /// An id for each check that has failed.
    pub checks: Vec<String>,
    /// Whether a profile's worker can be asked to mend it.
    pub has_agent: bool,
}

/// Changes what the task remembers of its request.
pub fn note(tx: &Tx, id: TaskId, change: impl FnOnce(&mut PullRequest)) -> Result<()> {
    let mut task = tx.outline(id)?;
    task.landing.iter_mut().flat_map(|landing| &mut landing.request).next().map(change);
    tx.save_task(&mut task)
}

/// The task, if it still waits on the forge with the push that was seen.
pub fn unmoved(tx: &Tx, seen: &Task) -> Result<Option<Task>> {
    let task = tx.task(seen.id)?;
    let is_same_push = task.request().map(|own| &own.push) == seen.request().map(|own| &own.push);
    Ok((is_same_push && request::is_waiting(tx, &task)?).then_some(task))
}

/// Whether it is too early to give up on its checks.
pub fn is_recent(tx: &Tx, push: &Push) -> Result<bool> {
    Ok(tx.run(push.run)?.is_some_and(|run| tx.now.wall.since(run.claimed_at) < PATIENCE))
}

/// Whether one of the requests is built on `tip`, the tip of `base`, and waits for its checks,
/// or is about to be pushed there. That one is likely to be merged next.
pub fn is_turn_taken(tx: &Tx, tasks: &[TaskId], base: &str, tip: &str) -> Result<bool> {
    for &id in tasks {
        let task = tx.outline(id)?;
        let Some(PullRequest { push, awaits, wants_tip, .. }) = task.request() else { continue };
        if task.status != Status::Landing || push.base != base || task.wait().is_some() {
            continue;
        }
        let has_the_turn = match awaits {
            None => {
                *wants_tip
                    && tx.now.wall.since(task.updated_at) < PATIENCE
                    && queue::undone_ancestors(tx, &task)?.is_empty()
            }
            Some(Awaited::Pass | Awaited::FirstCheck | Awaited::Checks) => {
                push.change.base == tip && is_recent(tx, push)?
            }
            Some(_) => false,
        };
        if has_the_turn {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The request is open. If it was closed and a person has opened it again, the task goes on.
pub fn opened(tx: &Tx, id: TaskId, number: u64, url: &str) -> Result<()> {
    let mut task = tx.task(id)?;
    let landing = task.landing.get_or_insert_default();
    let Some(request) = &mut landing.request else { return Ok(()) };
    (request.number, request.end, landing.url) = (Some(number), None, Some(url.into()));
    if request.awaits.is_some() {
        task.reason = Some(request::pushed_reason(Some(url)));
    }
    let was_blocked_by_close =
        task.status == Status::Blocked && task.reason == Some(request::closed_reason(task.id, url));
    if !was_blocked_by_close {
        tx.save_task(&mut task)?;
    } else if task.approver().is_some() && !task.awaits_check() {
        status::change(tx, &mut task, Transition::Pass)?;
    } else {
        status::change(tx, &mut task, Transition::Reset)?;
    }
    tx.emit(id, EventKind::Proposed, json!({"note": url, "url": url}))
}

/// The request is merged or closed. A repair that is under way is stopped first.
pub fn ended(tx: &Tx, id: TaskId, end: RequestEnd) -> Result<()> {
    note(tx, id, |request| request.end = Some(end))?;
    let mut task = tx.task(id)?;
    match lease::open_run(tx, &task)? {
        // A person's session is theirs to end.
        Some(run) if run.is_manual() || run.is_takeover() => Ok(()),
        Some(run) => steer::request(tx, run, Request::Release).map(drop),
        None => request::settle(tx, &mut task),
    }
}

/// The request has ended in a way that says nothing of the work, so the task gets a new one.
pub fn forget(tx: &Tx, id: TaskId) -> Result<()> {
    let mut task = tx.task(id)?;
    request::forget_number(&mut task);
    if task.awaited_on_forge().is_some() && task.landing_run().is_none() {
        status::change(tx, &mut task, Transition::Pass)
    } else {
        tx.save_task(&mut task)
    }
}

/// A person has merged it into its parent's branch, which approves it and lands nothing yet.
pub fn merged_into_parent(tx: &Tx, id: TaskId, url: &str, by: &Actor) -> Result<()> {
    let said =
        format!("{url} was merged into its parent's request, which now carries this change.");
    notes::comment(tx, &TaskRef::Id(id), &by.name(), said, by)?;
    let mut task = tx.task(id)?;
    let pushed = task.request().map(|request| request.push.work.clone());
    if task.work.as_ref().map(Work::change) == pushed {
        task.gate.approval.iter_mut().for_each(|approval| approval.by = Approver::Person);
    }
    // Gitea closes its issue at that merge, which is no reason to cancel it.
    task.issue.iter_mut().for_each(|issue| issue.is_withdrawn = true);
    tx.save_task(&mut task)?;
    forget(tx, id)
}

/// Passes stop looking at the request of a task that is done or cancelled.
pub fn let_go(tx: &Tx, id: TaskId) -> Result<()> {
    let has_ended = tx.outline(id)?.status.is_final();
    note(tx, id, |request| request.is_followed &= !has_ended)
}

/// Says whether that is news.
pub fn wait(tx: &Tx, seen: &Task, awaited: Awaited, reason: &str) -> Result<bool> {
    let Some(mut task) = unmoved(tx, seen)? else { return Ok(false) };
    let before = task.awaited_on_forge();
    if before == Some(awaited) && task.reason.as_deref() == Some(reason) {
        return Ok(false);
    }
    task.reason = Some(reason.into());
    tx.save_task(&mut task)?;
    note(tx, task.id, |request| request.awaits = Some(awaited))?;
    // Every request has no checks for a moment.
    if before != Some(awaited) && awaited.needs_person() && awaited != Awaited::FirstCheck {
        tx.emit(task.id, EventKind::LandingWaits, json!({"reason": reason, "awaits": awaited}))?;
    }
    Ok(true)
}

/// Has a landing run put the work on the tip of its base, or find that it conflicts there.
pub fn push_on_tip(tx: &Tx, seen: &Task, reason: &str) -> Result<bool> {
    let Some(mut task) = unmoved(tx, seen)? else { return Ok(false) };
    status::change(tx, &mut task, Transition::Pass)?;
    note(tx, task.id, |request| request.wants_tip = true)?;
    tx.emit(task.id, EventKind::Landing, json!({"branch": task.land, "reason": reason}))?;
    Ok(true)
}

/// Someone else has pushed to the request's branch.
pub fn take_in(tx: &Tx, seen: &Task) -> Result<bool> {
    let Some(mut task) = unmoved(tx, seen)? else { return Ok(false) };
    request::take_in(tx, &mut task).map(|()| true)
}

/// Each remark becomes a comment, so that every later brief has it.
pub fn hear(tx: &Tx, id: TaskId, remarks: Vec<Remark>, by: &Actor) -> Result<()> {
    for Remark { id: remark, author, text, gets_reply } in remarks {
        notes::comment(tx, &TaskRef::Id(id), &author, text::head(&text, bounds::TEXT).into(), by)?;
        note(tx, id, |request| {
            if gets_reply {
                request.unanswered.insert(remark.clone(), request.push.change.commit.clone());
            }
            request.heard.insert(remark);
        })?;
    }
    Ok(())
}

/// It counts as a round of rework, and as no failure.
pub fn send_back(tx: &Tx, seen: &Task, feedback: Feedback, by: &Actor) -> Result<bool> {
    if unmoved(tx, seen)?.is_none() {
        return Ok(false);
    }
    let Feedback { setback, remarks, checks, has_agent } = feedback;
    hear(tx, seen.id, remarks, by)?;
    note(tx, seen.id, |request| request.heard.extend(checks))?;
    moves::send_back_or_block(tx, tx.task(seen.id)?, has_agent, setback).map(|()| true)
}
