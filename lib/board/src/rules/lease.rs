//! What the holder of a lease may record while its run is open.
//!
//! A lease is good until its run is closed, not until it expires: expiry only
//! invites `kb-reclaim` to look. So a late heartbeat is never refused for
//! being late.

use crate::time::Time;
use crate::{
    Agent, Beat, Error, EventKind, Lease, Result, Run, Said, Salvage, Task, Tx, Verdict, bounds,
    text,
};
use serde_json::json;
use std::time::Duration;

/// The run that `lease` was given for, open or not.
pub fn run_of(tx: &Tx, lease: &Lease) -> Result<Run> {
    let run = tx.run(lease.run)?;
    run.filter(|run| run.secret == lease.secret).ok_or_else(Lease::unknown)
}

/// The check before every write on behalf of a run.
pub fn held(tx: &Tx, lease: &Lease) -> Result<Run> {
    still_open(run_of(tx, lease)?)
}

/// As [`held`], for whoever has the run from [`run_of`].
pub fn still_open(run: Run) -> Result<Run> {
    match run.outcome {
        None => Ok(run),
        Some(outcome) => Err(Error::NotYours(format!(
            "run {} of task {} has ended as {outcome}, so its lease is gone; stop working",
            run.id, run.task
        ))),
    }
}

/// What only the supervisor knows of a run that it starts.
#[derive(Default)]
pub struct Start {
    pub supervisor_pid: i32,
    pub needs_verify: bool,
    pub agent: Option<Agent>,
    pub resumed: bool,
    /// The newest comment that its brief has.
    pub last_comment: Option<i64>,
}

/// Turns a claim into a supervised run. It succeeds once for each claim, and
/// must be on disk before any process starts.
pub fn start(tx: &Tx, lease: &Lease, start: Start) -> Result<Run> {
    let Start { supervisor_pid, needs_verify, agent, resumed, last_comment } = start;
    let mut run = held(tx, lease)?;
    if run.started_at.is_some() {
        return Err(Error::NotYours(format!("run {} has already been started", run.id)));
    }
    run.started_at = Some(tx.now.wall);
    run.supervisor_pid = Some(supervisor_pid);
    run.needs_verify = needs_verify;
    run.agent = agent;
    run.resumed = resumed;
    if let Some(last) = last_comment.filter(|_| run.has_worker()) {
        mark_read(tx, &mut run, last)?;
    }
    run.expire_in(run.limits.ttl.0, &tx.now);
    tx.save_run(&run)?;
    tx.emit(&run, EventKind::Spawned, json!({"supervisor_pid": supervisor_pid}))?;
    Ok(run)
}

pub fn note_worker(tx: &Tx, lease: &Lease, pid: i32) -> Result<()> {
    tx.save_run(&Run { pid: Some(pid), ..held(tx, lease)? })
}

pub fn note_adoption(tx: &Tx, lease: &Lease, supervisor_pid: i32) -> Result<Run> {
    let run = Run { supervisor_pid: Some(supervisor_pid), ..held(tx, lease)? };
    tx.save_run(&run)?;
    tx.emit(&run, EventKind::Adopted, json!({"supervisor_pid": supervisor_pid}))?;
    Ok(run)
}

/// Says, once for each run, that SIGKILL did not end these processes.
pub fn note_unkillable(tx: &Tx, lease: &Lease, pids: &[i32]) -> Result<()> {
    let run = held(tx, lease)?;
    if !tx.has_event(&run, EventKind::Unkillable)? {
        tx.emit(&run, EventKind::Unkillable, json!({"pids": pids}))?;
    }
    Ok(())
}

/// Cuts the note to size, since a heartbeat must not fail for that, and checks the rest.
pub fn checked_beat(beat: Beat) -> Result<Beat> {
    bounds::check_json("checkpoint", beat.checkpoint.as_ref())?;
    Ok(Beat { note: beat.note.map(|note| text::head(&note, bounds::NOTE).into()), ..beat })
}

pub fn heartbeat(tx: &Tx, lease: &Lease, beat: Beat) -> Result<Run> {
    let mut run = held(tx, lease)?;
    absorb_beat(tx, &mut run, checked_beat(beat)?)?;
    run.heartbeat_at = Some(tx.now.wall);
    run.expire_in(run.limits.ttl.0, &tx.now);
    tx.save_run(&run)?;
    Ok(run)
}

/// The run as a heartbeat would leave it, for the answer to one that is recorded later.
pub fn foresee_heartbeat(tx: &Tx, lease: &Lease) -> Result<Run> {
    let mut run = held(tx, lease)?;
    run.heartbeat_at = Some(tx.now.wall);
    run.expire_in(run.limits.ttl.0, &tx.now);
    Ok(run)
}

/// Records what a worker said at `at`, when the board could not take it. A run that has closed
/// since still keeps a heartbeat's note, but it is too late for a verdict.
pub fn record_late(tx: &Tx, lease: &Lease, said: Said, at: Time) -> Result<()> {
    let is_its = |run: &Run| run.secret == lease.secret;
    let Some(mut run) = tx.run(lease.run)?.filter(is_its) else { return Ok(()) };
    match said {
        Said::Heartbeat(beat) => {
            absorb_beat(tx, &mut run, beat)?;
            run.heartbeat_at = Some(at);
            if run.is_open() {
                run.expire_in(run.limits.ttl.0, &tx.now);
            }
        }
        Said::Verdict(verdict) if run.is_open() && run.verdict.is_none() => {
            absorb_verdict(tx, &mut run, verdict)?
        }
        Said::Verdict(_) => {}
    }
    tx.save_run(&run)
}

/// Takes in what a beat says. Only news makes an event, so a worker that
/// beats every second does not grow the board.
fn absorb_beat(tx: &Tx, run: &mut Run, beat: Beat) -> Result<()> {
    let before =
        Beat { note: run.note.take(), progress: run.progress, checkpoint: run.checkpoint.take() };
    let note = before.note.clone();
    let progress = before.progress;
    Beat { note: run.note, progress: run.progress, checkpoint: run.checkpoint } = beat.over(before);
    if (&note, progress) != (&run.note, run.progress) {
        tx.emit(&*run, EventKind::Heartbeat, json!({"note": run.note, "progress": run.progress}))?;
    }
    Ok(())
}

pub(super) fn absorb_verdict(tx: &Tx, run: &mut Run, verdict: Verdict) -> Result<()> {
    run.verdict = Some(verdict.kind);
    run.summary = verdict.text;
    run.metadata = verdict.metadata;
    run.options = verdict.options;
    tx.emit(&*run, EventKind::Verdict, json!({"verdict": verdict.kind}))
}

/// The supervisor's own renewal, its `extensions`-th, good for `span` from now.
pub fn renew(tx: &Tx, lease: &Lease, extensions: u32, span: Duration) -> Result<Run> {
    let mut run = held(tx, lease)?;
    run.extensions = run.extensions.max(extensions);
    // Its host counts on the whole `ttl` of an earlier `hold`.
    run.expire_in(if tx.is_shared { span.max(run.limits.ttl.0) } else { span }, &tx.now);
    tx.save_run(&run)?;
    let payload =
        json!({"by": "supervisor", "extensions": run.extensions, "expires_at": run.expires_at});
    tx.emit(&run, EventKind::Extended, payload)?;
    Ok(run)
}

/// Tells a shared board that the run's host can still reach it. No other host
/// takes the run for a whole `ttl` from now.
pub fn hold(tx: &Tx, lease: &Lease) -> Result<Run> {
    let mut run = held(tx, lease)?;
    run.expire_in(run.limits.ttl.0, &tx.now);
    tx.save_run(&run).map(|()| run)
}

/// Saves what a run has produced so far. A closed run keeps the salvage that it
/// closed with, and no run can reach another's.
pub fn save_draft(tx: &Tx, run: &Run, salvage: Salvage) -> Result<Salvage> {
    let salvage = salvage.stamped(run, tx.now.wall);
    if run.is_open() {
        tx.put_salvage(run.id, Some(&salvage))?;
    }
    Ok(salvage)
}

pub(super) fn open_run(tx: &Tx, task: &Task) -> Result<Option<Run>> {
    task.run.or(task.landing_run()).map_or(Ok(None), |id| tx.run(id))
}

/// The run has had the comments up to this one. The caller saves `run`.
pub(super) fn mark_read(tx: &Tx, run: &mut Run, up_to: i64) -> Result<()> {
    tx.mark_read(run.task, up_to)?;
    run.unread_comments = tx.unread_comments(run.task)?.len() as u32;
    Ok(())
}
