//! Holding back a whole profile, so that one cause does not use up every task.
//!
//! A rate limit starts a cooldown, after which one run probes. A string of
//! different tasks failing, or a person, pauses until `kb resume`. Neither
//! touches a run that has started.

use super::claim::{Pass, Reason};
use super::{lease, retry};
use crate::store::Subject;
use crate::time::Time;
use crate::*;
use serde_json::json;
use std::time::Duration;

/// A probe that has lasted this long got through, though it may run for hours more.
const PROBE_PROVES: Duration = Duration::from_secs(10 * 60);
/// Beyond a weekly quota's reset, a probe is cheaper than trusting a misread date.
const LATEST_RESET: Duration = Duration::from_secs(8 * 86_400);

/// Whether the brake lets a run start beside `running`, the profile's open runs.
pub(super) fn allows(
    brake: &Brake,
    running: &[(RunId, Time)],
    now: Time,
) -> std::result::Result<(), Pass> {
    if let Some(reason) = &brake.reason {
        return Err(Pass::new(
            Reason::Paused,
            format!("{reason}; `kb {}` ends the pause", brake.remedy()),
        ));
    }
    let probes = running.iter().filter(|(run, _)| *run > brake.last_run);
    match (brake.until, probes.map(|(_, claimed)| *claimed).min()) {
        (Some(until), _) if until > now => Err(Pass {
            until: Some(until),
            ..Pass::new(Reason::Cooldown, "the profile was rate limited")
        }),
        (Some(_), Some(probe)) if probe + PROBE_PROVES > now => {
            Err(Pass::new(Reason::Probing, "one task is trying whether the rate limit is over"))
        }
        _ => Ok(()),
    }
}

/// `reset` is when the agent said that its rate limit ends.
pub(super) fn learn_from(tx: &Tx, run: &Run, outcome: Outcome, reset: Option<Time>) -> Result<()> {
    let Some(profile) = run.profile.as_deref().filter(|_| !run.manual) else { return Ok(()) };
    let before = tx.brake(profile)?;
    let mut brake = before.clone();
    let reset = reset
        .filter(|&reset| reset > tx.now.wall)
        .map(|reset| reset.min(tx.now.wall + LATEST_RESET));
    let is_probe = brake.until.is_some() && run.id > brake.last_run;
    match outcome {
        // Runs that met the same limit side by side are one strike, not several.
        Outcome::RateLimited if is_probe || brake.until.is_none() => {
            brake.strikes += 1;
            let cooldown = retry::wait(run.limits.cooldown.0, brake.strikes, run);
            brake.until = reset.or(Some(tx.now.wall + cooldown));
            brake.last_run = tx.newest_run_id()?;
            tx.emit(
                run,
                EventKind::Paused,
                json!({"profile": profile, "reason": run.error, "until": brake.until}),
            )?;
        }
        Outcome::RateLimited => brake.until = brake.until.max(reset),
        Outcome::Reclaimed | Outcome::Cancelled | Outcome::SpawnFailed => {}
        _ if is_probe => {
            (brake.until, brake.strikes) = (None, 0);
            tx.emit(run, EventKind::Resumed, json!({"profile": profile}))?;
        }
        _ => {}
    }
    if run.is_delegated() {
        // Its parent sees how it went, and may try again.
    } else if run.verdict == Some(VerdictKind::Blocked) || outcome == Outcome::Completed {
        brake.failed.clear();
    } else if outcome.is_failure() {
        count_failure(tx, &mut brake, run)?;
    }
    if brake == before { Ok(()) } else { tx.save_brake(&brake) }
}

fn count_failure(tx: &Tx, brake: &mut Brake, run: &Run) -> Result<()> {
    let Some(limit) = run.limits.pause_after.0 else { return Ok(()) };
    if brake.reason.is_some() || brake.failed.contains(&run.task) {
        return Ok(());
    }
    brake.failed.push(run.task);
    if brake.failed.len() >= limit.get() as usize {
        let error = run.error.as_deref().unwrap_or_default();
        brake.reason = Some(format!("{limit} different tasks failed in a row; the last: {error}"));
        tx.emit(run, EventKind::Paused, json!({"profile": brake.scope, "reason": brake.reason}))?;
    }
    Ok(())
}

/// Pauses a profile, or with none the whole board.
pub fn pause(
    tx: &Tx,
    profile: Option<&str>,
    reason: Option<String>,
    by: Option<&Lease>,
) -> Result<Brake> {
    lease::acting(tx, by)?;
    bounds::check("reason", reason.as_ref().map_or(0, String::len), bounds::NOTE)?;
    let mut brake = tx.brake(profile.unwrap_or(Brake::BOARD))?;
    let reason = reason.or(brake.reason.clone()).or(Some("paused by hand".into()));
    if reason != brake.reason {
        brake.reason = reason;
        tx.save_brake(&brake)?;
        tx.emit(
            Subject::default(),
            EventKind::Paused,
            json!({"profile": profile, "reason": brake.reason}),
        )?;
    }
    Ok(brake)
}

/// Ends a pause and a cooldown alike. False if there was neither.
pub fn resume(tx: &Tx, profile: Option<&str>, by: Option<&Lease>) -> Result<bool> {
    lease::acting(tx, by)?;
    let brake = tx.brake(profile.unwrap_or(Brake::BOARD))?;
    if !brake.is_on() {
        return Ok(false);
    }
    tx.save_brake(&Brake { scope: brake.scope, ..Brake::default() })?;
    tx.emit(Subject::default(), EventKind::Resumed, json!({"profile": profile}))?;
    Ok(true)
}
