//! The one way that a run ends.
//!
//! The caller vouches that no process of the run is left. One transaction then
//! records the outcome, keeps the salvage and moves the task.

use super::conclude::{Conclusion, conclude};
use super::{attempt, disk, landing, lease, money, pause, resume, reviewer, work};
use crate::time::Time;
use crate::*;
use serde_json::json;

pub struct Closed {
    pub task: Task,
    pub run: Run,
}

pub fn close(tx: &Tx, lease: &Lease, ending: Ending) -> Result<Closed> {
    close_run(tx, lease::held(tx, lease)?, ending)
}

fn close_run(tx: &Tx, mut run: Run, mut ending: Ending) -> Result<Closed> {
    run.pid = run.pid.or(ending.unsent_pid);
    if let Some(usage) = ending.usage.take() {
        money::absorb(tx, &mut run, usage)?;
    }
    money::estimate_missing_cost(tx, &mut run)?;

    let mut task = tx.task(run.task)?;
    let Conclusion { outcome, cause, error } = if run.is_review() {
        disk::excuse(&ending, conclude(&run, &ending))
    } else if run.is_attempt() {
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
    run.changes = work::changes(&ending);
    run.ended_at = Some(tx.now.wall);
    run.diagnostic = ending.diagnostic.take();
    run.cpu_seconds = ending.consumed.cpu_seconds;
    run.peak_memory = ending.consumed.peak_memory;
    if run.is_landing() {
        landing::finish::finish(tx, &mut run, ending)?;
        return Ok(Closed { task: tx.task(task.id)?, run });
    }

    let reset = if let Some(Report::RateLimited { until, .. }) = ending.course.report {
        until
    } else {
        None
    };
    if run.is_review() {
        reviewer::finish(tx, &mut task, &mut run, outcome, ending)?;
    } else {
        attempt::finish(tx, &mut task, &mut run, outcome, ending)?;
    }
    pause::learn_from(tx, &run, outcome, reset.map(Time))?;
    if run.met_outage() {
        pause::make_way(tx, &mut task, &run)?;
    }
    landing::request::settle(tx, &mut task)?;
    // No tick claims it in the moment before the person who asked for it does.
    if run.request == Some(Request::Take) && matches!(task.status, Status::Todo | Status::Ready) {
        task.retry_at = Some(tx.now.wall + run.limits.pickup.0);
        tx.save_task(&mut task)?;
    }
    Ok(Closed { task, run })
}

/// As [`close`], for a supervisor, whose run may be closed already: by one that
/// died just after, as never picked up, or by another host. That gives `None`.
pub fn close_or_add_salvage(tx: &Tx, lease: &Lease, ending: Ending) -> Result<Option<Closed>> {
    match lease::run_of(tx, lease) {
        Ok(run) if run.is_open() => close_run(tx, run, ending).map(Some),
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
    run.changes = work::changes(&ending);
    tx.save_run(&run)?;
    let mut task = tx.task(run.task)?;
    if task.status != Status::Done
        && task.pending_review().is_none()
        && tx.latest_run(task.id)?.is_some_and(|latest| latest.id == run.id)
    {
        work::absorb(&mut task, &run, &ending);
        tx.save_task(&mut task)?;
    }
    tx.put_salvage(run.id, Some(&ending.salvage.stamped(&run, tx.now.wall)))?;
    tx.emit(&run, EventKind::Salvaged, json!({}))
}

/// The first verdict stands, and to repeat it is harmless.
pub(super) fn record_verdict(tx: &Tx, run: &Run, verdict: Verdict) -> Result<Task> {
    if run.verdict == Some(verdict.kind) {
        return tx.task(run.task);
    }
    let mut run = lease::held(tx, &run.lease())?;
    if run.request == Some(Request::Cancel) {
        return Err(Error::NotYours(format!("task {} has been cancelled; stop working", run.task)));
    }
    if let Some(first) = run.verdict {
        return Err(invalid!("this run has already reported its task {first}, and that stands"));
    }
    lease::absorb_verdict(tx, &mut run, verdict)?;
    tx.save_run(&run)?;
    unless_supervised(tx, &run)
}

/// Acts on a verdict or a request at once if the run can have no process.
/// Otherwise its supervisor will, when the last one is gone.
pub(super) fn unless_supervised(tx: &Tx, run: &Run) -> Result<Task> {
    if run.is_supervised() {
        return tx.task(run.task);
    }
    Ok(close(tx, &run.lease(), Ending::bare(None, Salvage::by(Source::Request)))?.task)
}
