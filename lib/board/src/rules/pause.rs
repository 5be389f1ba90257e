//! Holding back a whole profile, so that one cause does not use up every task.
//!
//! A rate limit or another outage starts a cooldown, after which one run probes.
//! An expired login, a string of different tasks failing, or a person, pauses
//! until `kb resume`. Neither touches a run that has started.

use super::access::{Action, authorize};
use super::retry;
use super::skip::{Reason, Skip};
use crate::store::Subject;
use crate::time::Time;
use crate::*;
use serde_json::json;
use std::time::Duration;

/// A probe that has lasted this long got through, though it may run for hours more.
const PROBE_PROVES: Duration = Duration::from_secs(10 * 60);
/// Beyond a weekly quota's reset, a probe is cheaper than trusting a misread date.
const LATEST_RESET: Duration = Duration::from_secs(8 * 86_400);

/// Whether the pause lets a run start beside `running`, the profile's open runs.
pub(super) fn allows(
    pause: &Pause,
    running: &[(RunId, Time)],
    now: Time,
) -> std::result::Result<(), Skip> {
    if let Some(reason) = &pause.reason {
        return Err(Skip::new(
            Reason::Paused,
            format!("{reason}; `kb {}` ends the pause", pause.remedy()),
        ));
    }
    let probes = running.iter().filter(|(run, _)| *run > pause.last_run);
    match (pause.until, probes.map(|(_, claimed)| *claimed).min()) {
        (Some(until), _) if until > now => Err(Skip {
            until: Some(until),
            ..Skip::new(Reason::Cooldown, format!("the profile was {}", pause.trouble()))
        }),
        (Some(_), Some(probe)) if probe + PROBE_PROVES > now => {
            let detail =
                format!("one task is trying whether the profile is still {}", pause.trouble());
            Err(Skip::new(Reason::Probing, detail))
        }
        _ => Ok(()),
    }
}

/// `reset` is when the agent said that its rate limit ends.
pub(super) fn learn_from(tx: &Tx, run: &Run, outcome: Outcome, reset: Option<Time>) -> Result<()> {
    let Some(profile) = &run.profile else { return Ok(()) };
    // None of these says anything of the profile's agent.
    if matches!(run.kind, RunKind::Manual | RunKind::Check | RunKind::Takeover) {
        return Ok(());
    }
    let before = tx.pause(profile)?;
    let mut pause = before.clone();
    let reset = reset
        .filter(|&reset| reset > tx.now.wall)
        .map(|reset| reset.min(tx.now.wall + LATEST_RESET));
    let is_probe = pause.until.is_some() && run.id > pause.last_run;
    match outcome {
        // Runs that met the same limit side by side are one strike, not several.
        Outcome::RateLimited if is_probe || pause.until.is_none() => {
            pause.strikes += 1;
            if pause.reason.is_none() {
                pause.cause = run.cause;
            }
            let cooldown = retry::wait(run.limits.cooldown.0, pause.strikes, run);
            pause.until = reset.or(Some(tx.now.wall + cooldown));
            pause.last_run = tx.newest_run_id()?;
            tx.emit(
                run,
                EventKind::Paused,
                json!({"profile": profile, "reason": run.error, "until": pause.until, "strikes": pause.strikes}),
            )?;
        }
        Outcome::RateLimited => pause.until = pause.until.max(reset),
        _ if run.cause == Some(Cause::LoggedOut) && pause.reason.is_none() => {
            pause.reason.clone_from(&run.error);
            pause.cause = run.cause;
            tx.emit(run, EventKind::Paused, json!({"profile": profile, "reason": run.error}))?;
        }
        Outcome::Reclaimed | Outcome::Cancelled | Outcome::SpawnFailed => {}
        _ if is_probe => {
            pause.until = None;
            pause.strikes = 0;
            if pause.reason.is_none() {
                pause.cause = None;
            }
            tx.emit(run, EventKind::Resumed, json!({"profile": profile}))?;
        }
        _ => {}
    }
    if run.is_delegated() {
        // Its parent sees how it went, and may try again.
    } else if run.verdict == Some(VerdictKind::Blocked) || outcome == Outcome::Completed {
        pause.failed.clear();
    } else if outcome.is_failure() {
        count_failure(tx, &mut pause, run)?;
    }
    if pause == before { Ok(()) } else { tx.save_pause(&pause) }
}

/// A task whose probe has failed leaves the next probe to another task,
/// since a service can fail for one conversation alone.
pub(super) fn make_way(tx: &Tx, task: &mut Task, run: &Run) -> Result<()> {
    let Some(profile) = &run.profile else { return Ok(()) };
    let pause = tx.pause(profile)?;
    let Some(until) = pause.until.filter(|_| pause.strikes > 1) else { return Ok(()) };
    if run.cause == Some(Cause::Outage)
        && task.status == Status::Ready
        && tx.queue(Some(profile), None, None, 2)?.len() > 1
    {
        task.retry_at = Some(until + run.limits.cooldown.0);
        tx.save_task(task)?;
    }
    Ok(())
}

fn count_failure(tx: &Tx, pause: &mut Pause, run: &Run) -> Result<()> {
    let Some(limit) = run.limits.pause_after.0 else { return Ok(()) };
    if pause.reason.is_some() || pause.failed.contains(&run.task) {
        return Ok(());
    }
    pause.failed.push(run.task);
    if pause.failed.len() >= limit.get() as usize {
        let error = run.error.as_deref().unwrap_or_default();
        pause.reason = Some(format!("{limit} different tasks failed in a row; the last: {error}"));
        tx.emit(run, EventKind::Paused, json!({"profile": pause.scope, "reason": pause.reason}))?;
    }
    Ok(())
}

/// Pauses a profile, or with none the whole board.
pub fn pause(tx: &Tx, profile: Option<&str>, reason: Option<String>, by: &Actor) -> Result<Pause> {
    authorize(tx, by, Action::Pause, None)?;
    bounds::check("reason", reason.as_ref().map_or(0, String::len), bounds::NOTE)?;
    let mut pause = tx.pause(profile.unwrap_or(Pause::BOARD))?;
    let reason = reason.or(pause.reason.clone()).or(Some("paused by hand".into()));
    if reason != pause.reason {
        pause.reason = reason;
        pause.cause = None;
        tx.save_pause(&pause)?;
        tx.emit(
            Subject::default(),
            EventKind::Paused,
            json!({"profile": profile, "reason": pause.reason}),
        )?;
    }
    Ok(pause)
}

/// Ends a pause and a cooldown alike. False if there was neither.
pub fn resume(tx: &Tx, profile: Option<&str>, by: &Actor) -> Result<bool> {
    authorize(tx, by, Action::Pause, None)?;
    let pause = tx.pause(profile.unwrap_or(Pause::BOARD))?;
    if !pause.is_on() {
        return Ok(false);
    }
    tx.save_pause(&Pause { scope: pause.scope, ..Pause::default() })?;
    tx.emit(Subject::default(), EventKind::Resumed, json!({"profile": profile}))?;
    Ok(true)
}
