//! The one way that a run ends.
//!
//! The caller vouches that no process of the run is left. One transaction then
//! records the outcome, keeps the salvage and moves the task.

use super::conclude::{Conclusion, conclude};
use super::retry::{self, Next};
use super::status::{self, Transition};
use super::{disk, landing, lease, money, pause, resume, work};

use crate::time::Time;
use crate::*;
use serde_json::json;

/// How much of stdout stands in for a summary that was not given.
const SUMMARY_LINES: usize = 10;
const SUMMARY_BYTES: usize = 2000;
/// Events stay small; the whole text is on the run.
const EVENT_TEXT: usize = 1000;

pub struct Closed {
    pub task: Task,
    pub run: Run,
}

/// Whether a success stops in `review`.
enum Review {
    No,
    AsAsked,
    Because(String),
}

pub fn close(tx: &Tx, lease: &Lease, mut ending: Ending) -> Result<Closed> {
    let mut run = lease::held(tx, lease)?;
    if let Some(beat) = ending.unsent_beat.take() {
        lease::absorb_beat(tx, &mut run, beat)?;
    }
    if let Some(verdict) = ending.unsent_verdict.take()
        && run.verdict.is_none()
    {
        lease::absorb_verdict(tx, &mut run, verdict)?;
    }
    if let Some(usage) = ending.usage.take() {
        money::absorb(tx, &mut run, usage)?;
    }
    money::estimate_missing_cost(tx, &mut run)?;

    let mut task = tx.task(run.task)?;
    let Conclusion { outcome, cause, error } = if run.is_attempt() {
        let conclusion = work::examine(&task, &run, &ending, conclude(&run, &ending));
        let conclusion = disk::excuse(&ending, conclusion);
        resume::ask_for_verdict(tx, &run, &ending, conclusion)?
    } else {
        landing::finish::conclude(&run, &ending)
    };
    run.outcome = Some(outcome);
    run.cause = cause;
    run.error = error;
    let exit = ending.course.worker_exit();
    run.exit_code = exit.and_then(Exit::code);
    run.signal = exit.and_then(Exit::signal);
    run.changes = ending.changes.clone();
    run.ended_at = Some(tx.now.wall);
    run.diagnostic = ending.diagnostic.take();
    run.cpu_seconds = ending.consumed.cpu_seconds;
    run.peak_memory = ending.consumed.peak_memory;
    if !run.is_attempt() {
        landing::finish::finish(tx, &mut run, ending)?;
        return Ok(Closed { task: tx.task(task.id)?, run });
    }

    let review = match work::doubt(&task, &run, &ending) {
        Some(doubt) => Review::Because(doubt),
        None if work::is_accepted(&task, &ending) => Review::No,
        None if run.limits.review
            || (run.is_supervised() && task.pending_check == Some(PendingCheck::Accepted)) =>
        {
            Review::AsAsked
        }
        None => Review::No,
    };
    work::absorb(&mut task, &run, &ending);
    if run.has_worker() {
        task.unread_comments = run.unread_comments;
    }
    if (outcome == Outcome::Completed || task.pending_check.is_some()) && run.summary.is_none() {
        let last_lines =
            || text::last_lines(&ending.salvage.stdout_tail, SUMMARY_LINES, SUMMARY_BYTES);
        run.summary = if run.agent.is_some() { ending.summary.take() } else { last_lines() };
    }
    tx.save_run(&run)?;

    // A completed run needs no salvage, unless it left work off its branch.
    let is_off_branch = ending.salvage.commit.is_some()
        && ending.work.as_ref().is_none_or(|work| !work.is_on_branch());
    let needed =
        outcome != Outcome::Completed || is_off_branch || ending.salvage.commit_error.is_some();
    tx.put_salvage(run.id, needed.then(|| ending.salvage.stamped(&run, tx.now.wall)).as_ref())?;

    if run.is_supervised() {
        task.last_host = (cause != Some(Cause::LeaseExpired)).then(|| run.host.clone());
    }
    move_task(tx, &mut task, &run, outcome, review)?;
    let reset = if let Some(Report::RateLimited { until, .. }) = ending.course.report {
        until
    } else {
        None
    };
    pause::learn_from(tx, &run, outcome, reset.map(Time))?;
    if run.met_outage() {
        pause::make_way(tx, &mut task, &run)?;
    }
    Ok(Closed { task, run })
}

/// As [`close`], for a supervisor, whose run may be closed already: by one that
/// died just after, as never picked up, or by another host. That gives `None`.
pub fn close_or_add_salvage(tx: &Tx, lease: &Lease, ending: Ending) -> Result<Option<Closed>> {
    match lease::run_of(tx, lease) {
        Ok(run) if run.is_open() => close(tx, lease, ending).map(Some),
        Ok(run) if tx.is_shared => add_late_salvage(tx, run, ending).map(|()| None),
        Ok(_) | Err(Error::NotYours(_)) => Ok(None),
        Err(error) => Err(error),
    }
}

/// What a host may still record of a run that was taken from it: its salvage and its
/// commits. They become the task's work only if no attempt has begun since.
fn add_late_salvage(tx: &Tx, mut run: Run, ending: Ending) -> Result<()> {
    if !run.is_supervised() || tx.salvage(run.id)?.is_none_or(|kept| kept.source != Source::Reclaim)
    {
        return Ok(());
    }
    run.changes = ending.changes.clone();
    tx.save_run(&run)?;
    let mut task = tx.task(run.task)?;
    if task.status != Status::Done
        && tx.latest_run(task.id)?.is_some_and(|latest| latest.id == run.id)
    {
        work::absorb(&mut task, &run, &ending);
        tx.save_task(&mut task)?;
    }
    let mut salvage = ending.salvage.stamped(&run, tx.now.wall);
    if let Some(unsent) = ending.unsent_beat {
        let known =
            Beat { note: salvage.note, progress: salvage.progress, checkpoint: salvage.checkpoint };
        Beat { note: salvage.note, progress: salvage.progress, checkpoint: salvage.checkpoint } =
            unsent.over(known);
    }
    tx.put_salvage(run.id, Some(&salvage))?;

    tx.emit(&run, EventKind::Salvaged, json!({}))
}

/// Acts on a verdict or a request at once if the run can have no process.
/// Otherwise its supervisor will, when the last one is gone.
pub(super) fn unless_supervised(tx: &Tx, run: &Run) -> Result<Task> {
    if run.is_supervised() {
        return tx.task(run.task);
    }
    Ok(close(tx, &run.lease(), Ending::bare(None, Salvage::by(Source::Request)))?.task)
}

/// Moves the task as the run's outcome asks, and emits that outcome.
fn move_task(tx: &Tx, task: &mut Task, run: &Run, outcome: Outcome, review: Review) -> Result<()> {
    let short =
        |text: &Option<String>| text.as_deref().map(|text| text::head(text, EVENT_TEXT).to_owned());
    let why = run.error.clone().or(run.summary.clone());
    let mut payload = json!({"cause": run.cause, "error": run.error, "exit_code": run.exit_code, "signal": run.signal});
    if run.unread_comments > 0 {
        payload["unread_comments"] = run.unread_comments.into();
    }
    let mut next_event = None;
    let is_held_back = match &run.profile {
        Some(profile) if run.met_outage() => tx.pause(profile)?.is_on(),
        _ => false,
    };
    let transition = match retry::next(task, run, outcome, is_held_back, tx.now.wall) {
        Next::Succeed => {
            task.result = run.summary.clone();
            task.reason =
                if let Review::Because(doubt) = &review { Some(doubt.clone()) } else { None };
            payload["summary"] = json!(short(&run.summary));
            if let Some(parent) = reworked_parent(tx, task, run)? {
                next_event = Some((EventKind::Restacked, json!({"parent": parent})));
                Transition::Recheck(match review {
                    Review::No => PendingCheck::Restacked,
                    Review::AsAsked | Review::Because(_) => PendingCheck::Owed,
                })
            } else if let Review::No = review {
                Transition::Pass
            } else {
                let details =
                    json!({"summary": short(&run.summary), "reason": short(&task.reason)});
                next_event = Some((EventKind::Review, details));
                Transition::Review
            }
        }
        Next::Block => {
            payload["reason"] = json!(short(&why));
            if run.verdict == Some(VerdictKind::Blocked) {
                payload["options"] = json!(run.options);
                Transition::Ask(why, Question { options: run.options.clone() })
            } else {
                Transition::Block(why)
            }
        }
        Next::GiveUp(reason) => {
            let details = json!({"reason": reason, "failures": task.consecutive_failures});
            next_event = Some((EventKind::GaveUp, details));
            Transition::Block(Some(reason))
        }
        Next::Retry(at) => {
            payload["retry_at"] = json!(at);
            Transition::Retry(at)
        }
        Next::Cancel if run.is_delegated() => Transition::Cancel(why),
        Next::Cancel => Transition::Cancel(None),
    };
    status::change(tx, task, transition)?;
    if outcome == Outcome::Blocked
        && run.request == Some(Request::Unblock)
        && task.status == Status::Blocked
    {
        status::change(tx, task, Transition::Reset)?;
        next_event = Some((EventKind::Unblocked, json!({})));
    }
    tx.emit(run, outcome, payload)?;
    match next_event {
        Some((kind, payload)) => tx.emit(run, kind, payload),
        None => Ok(()),
    }
}

/// A parent whose stacked work was replaced while the run built on it.
fn reworked_parent(tx: &Tx, task: &Task, run: &Run) -> Result<Option<TaskId>> {
    let built_on = task.work.iter().flat_map(|work| &work.built_on);
    for old in built_on.filter(|old| run.is_supervised() && task.parents.contains(&old.task)) {
        if status::is_behind(task, &tx.task(old.task)?) {
            return Ok(Some(old.task));
        }
    }
    Ok(None)
}
