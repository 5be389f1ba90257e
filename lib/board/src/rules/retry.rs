//! Whether a task gets another attempt, and when.

use crate::time::Time;
use crate::{Cause, Outcome, Request, Result, Run, RunKind, Task, Tx};
use std::time::Duration;

/// Free retries cost the task nothing, so something else must bound them.
const MOST_FREE_RETRIES: u32 = 20;
const LONGEST_WAIT: Duration = Duration::from_secs(3600);

pub enum Next {
    Succeed,
    Block,
    Cancel,
    /// Back to the queue, to start no sooner than this.
    Retry(Option<Time>),
    /// Back to the queue, for this profile.
    Escalate(String),
    GiveUp(String),
}

/// Counts the outcome against `task`, and says what becomes of it.
pub fn next(tx: &Tx, task: &mut Task, run: &Run, outcome: Outcome) -> Result<Next> {
    let is_held_back = match &run.profile {
        Some(profile) if run.met_outage() => tx.pause(profile)?.is_on(),
        _ => false,
    };
    Ok(decide(task, run, outcome, is_held_back, tx.now.wall))
}

/// `is_held_back` says that the run's profile was cooling down or paused already.
fn decide(task: &mut Task, run: &Run, outcome: Outcome, is_held_back: bool, now: Time) -> Next {
    let error = run.error.clone().unwrap_or_default();
    match outcome {
        Outcome::Completed => {
            task.consecutive_failures = 0;
            task.free_retries = 0;
            Next::Succeed
        }
        _ if run.is_delegated() => Next::Cancel,
        Outcome::Blocked => Next::Block,
        Outcome::Cancelled => Next::Cancel,
        _ if outcome.is_failure() => {
            task.consecutive_failures += 1;
            task.free_retries = 0;
            match task.consecutive_failures {
                _ if run.cause.is_some_and(Cause::is_spending_limit) => Next::GiveUp(error),
                count if count >= run.limits.failure_limit.get() => {
                    escalate(task, run).map_or(Next::GiveUp(error), Next::Escalate)
                }
                count => Next::Retry(Some(now + wait(run.limits.backoff.0, count, run))),
            }
        }
        // The profile's pause paces these retries, so an outage of any length blocks no task.
        // Only a task that begins one outage after another, and does no work, is given up.
        _ if run.met_outage() && (is_held_back || run.usage.activity.is_some()) => {
            Next::Retry(None)
        }
        // Each of these takes an act of a person.
        _ if run.cause == Some(Cause::HandedBack) || run.request == Some(Request::Take) => {
            Next::Retry(None)
        }
        // The hold on its repository paces these.
        _ if run.cause == Some(Cause::CannotCheck) => Next::Retry(None),
        // The day's budget bounds these.
        _ if run.cause == Some(Cause::DailyCost) && run.usage.cost_usd > Some(0.0) => {
            Next::Retry(None)
        }
        _ => {
            task.free_retries += 1;
            match task.free_retries {
                count @ MOST_FREE_RETRIES.. => {
                    Next::GiveUp(format!("{count} free retries in a row; the last: {error}"))
                }
                // With no profile to pause, the task sits out the cooldown alone.
                count if outcome == Outcome::RateLimited && run.profile.is_none() => {
                    Next::Retry(Some(now + wait(run.limits.cooldown.0, count, run)))
                }
                count if run.cause == Some(Cause::DiskFull) => {
                    Next::Retry(Some(now + wait(run.limits.backoff.0, count, run)))
                }
                _ => Next::Retry(None),
            }
        }
    }
}

/// The profile that gets the task, with a count of failures of its own.
fn escalate(task: &mut Task, run: &Run) -> Option<String> {
    let is_workers = matches!(run.kind, RunKind::Worker | RunKind::Check | RunKind::Plan);
    // No profile can do better where its worker does not even start.
    let is_workers =
        is_workers && !(run.outcome == Some(Outcome::SpawnFailed) && run.cause.is_some());
    let escalation = task.escalation.as_mut().filter(|one| is_workers && !one.has_begun)?;
    escalation.has_begun = true;
    task.consecutive_failures = 0;
    Some(escalation.profile.clone())
}

/// The `nth` wait in a row: doubled each time, plus up to a quarter so that
/// tasks that failed together do not retry together. The jitter is a function
/// of the run, which keeps the rules deterministic.
pub fn wait(first: Duration, nth: u32, run: &Run) -> Duration {
    let longest = LONGEST_WAIT.max(first);
    let doubled = first.saturating_mul(2u32.saturating_pow(nth - 1)).min(longest);
    let jitter = fastrand::Rng::with_seed((run.id.0 ^ run.claimed_at.0) as u64).f64();
    doubled.mul_f64(1.0 + jitter / 4.0).min(longest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waits_double_with_jitter_up_to_an_hour() {
        let seconds = |nth, id| {
            let run = Run { id: crate::RunId(id), ..Run::default() };
            wait(Duration::from_secs(30), nth, &run).as_secs_f64()
        };
        assert!((30.0..37.5).contains(&seconds(1, 1)));
        assert!((120.0..150.0).contains(&seconds(3, 1)));
        assert_ne!(seconds(1, 1), seconds(1, 2));
        assert_eq!(seconds(500, 1), 3600.0);
    }
}
