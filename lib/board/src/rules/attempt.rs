//! What the end of an attempt does to its task.

use super::retry::{self, Next};
use super::status::{self, Transition};
use super::{goal, work};
use crate::*;
use serde_json::json;

/// How much of stdout stands in for a summary that was not given.
const SUMMARY_LINES: usize = 10;
const SUMMARY_BYTES: usize = 2000;
/// Events stay small; the whole text is on the run.
const EVENT_TEXT: usize = 1000;

/// Whether a success stops in `review`.
enum Review {
    No,
    AsAsked,
    Because(String),
    /// Not yet: it goes to this profile first.
    ByAgent(String),
    /// Not yet: it goes back to its worker for a test.
    AfterProof,
}

/// Saves the run, its salvage and its work, and moves the task.
pub(super) fn finish(
    tx: &Tx,
    task: &mut Task,
    run: &mut Run,
    outcome: Outcome,
    mut ending: Ending,
) -> Result<()> {
    let was_accepted = run.kind == RunKind::Check && task.approver() == Some(Approver::Person);
    let had_work = task.work.is_some();
    work::absorb(task, run, &ending);
    if outcome == Outcome::Completed && work::revive_approval(task, had_work) && had_work {
        let note = "its repair is mechanical, so it needs no second review";
        tx.emit(&*run, EventKind::StillAccepted, json!({"note": note}))?;
    }
    let review = review_for(task, run, &ending, was_accepted);
    if run.has_worker() {
        task.unread_comments = run.unread_comments;
    }
    if (outcome == Outcome::Completed || task.awaits_check()) && run.summary.is_none() {
        let last_lines =
            || text::last_lines(&ending.salvage.stdout_tail, SUMMARY_LINES, SUMMARY_BYTES);
        run.summary = if run.agent.is_some() { ending.summary.take() } else { last_lines() };
        if let Some(changes) = &mut run.changes {
            changes.summary_is_output = run.agent.is_none();
        }
    }
    tx.save_run(run)?;

    // A completed run needs no salvage, unless it left work off its branch.
    let is_off_branch = ending.salvage.commit.is_some()
        && ending.work.as_ref().is_none_or(|work| !work.is_on_branch());
    let needed =
        outcome != Outcome::Completed || is_off_branch || ending.salvage.commit_error.is_some();
    tx.put_salvage(run.id, needed.then(|| ending.salvage.stamped(run, tx.now.wall)).as_ref())?;

    if run.is_supervised() {
        task.last_host = (run.cause != Some(Cause::LeaseExpired)).then(|| run.host.clone());
    }
    if goal::is_decided_by(task, run, outcome) {
        return goal::finish(tx, task, run, outcome);
    }
    move_task(tx, task, run, outcome, review)
}

fn review_for(task: &Task, run: &Run, ending: &Ending, was_accepted: bool) -> Review {
    if let Some(doubt) = work::doubt(task, run, ending) {
        return Review::Because(doubt);
    }
    match task.reviewer() {
        // It must not land before the person who asked for it can have it.
        _ if run.request == Some(Request::Take) => Review::AsAsked,
        _ if task.approver() == Some(Approver::Person) => Review::No,
        // It has changed since.
        _ if was_accepted => Review::AsAsked,
        _ if can_ask_for_proof(task, run) => Review::AfterProof,
        Some(profile) if run.is_supervised() && task.approver() != Some(Approver::Agent) => {
            Review::ByAgent(profile.into())
        }
        _ if run.limits.review => Review::AsAsked,
        _ if run.is_a_persons_verdict() => Review::No,
        _ if task.can_be_passed_by(task.approver().unwrap_or(Approver::Check)) => Review::No,
        _ => Review::AsAsked,
    }
}

/// Only a profile's worker reads a brief, and with no check nothing could be proved.
fn can_ask_for_proof(task: &Task, run: &Run) -> bool {
    task.lacks_required_proof()
        && !task.gate.has_asked_for_proof
        && task.command.is_none()
        && matches!(run.kind, RunKind::Worker | RunKind::Check)
        && task.work.as_ref().is_some_and(|work| work.verified)
}

/// Returns the payload of its event. The next summary will tell only of the test, so this one is kept.
fn ask_for_proof(task: &mut Task) -> serde_json::Value {
    task.gate.has_asked_for_proof = true;
    let landing = task.landing.get_or_insert_default();
    landing.first_summary = landing.first_summary.take().or(task.result.clone());
    let why = task.work.as_ref().and_then(|work| work.proof_detail.as_deref()).unwrap_or_default();
    json!({"reason": format!("it is unproven, and needs a test: {why}")})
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

    let transition = match retry::next(tx, task, run, outcome)? {
        Next::Succeed => {
            task.result = run.summary.clone();
            task.reason =
                if let Review::Because(doubt) = &review { Some(doubt.clone()) } else { None };
            payload["summary"] = json!(short(&run.summary));
            if run.is_supervised()
                && let Some(parent) = status::reworked_parent(tx, task)?
            {
                next_event = Some((EventKind::Restacked, json!({"parent": parent})));
                Transition::Recheck
            } else if let Review::No = review {
                task.approve(if run.is_supervised() { Approver::Check } else { Approver::Person });
                Transition::Pass
            } else if let Review::AfterProof = review {
                next_event = Some((EventKind::SentBack, ask_for_proof(task)));
                Transition::SendBack
            } else if let Review::ByAgent(profile) = review {
                Transition::Submit(profile)
            } else {
                // What an agent found is of older work.
                task.gate.reviewed =
                    task.gate.reviewed.take().filter(|_| task.approver().is_some());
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
        Next::Escalate(profile) => {
            let reason = format!("{profile} takes it, after {} failures", run.limits.failure_limit);
            next_event =
                Some((EventKind::Escalated, json!({"reason": reason, "profile": profile})));
            Transition::Retry(None)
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
