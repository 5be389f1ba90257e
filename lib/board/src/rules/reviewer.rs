//! What the end of an agent's review does to its task.
//!
//! The reviewer never blocks a task. What it cannot settle goes to a person, in `review`.

use super::notes;
use super::retry::{self, Next};
use super::status::{self, Transition};
use crate::*;
use serde_json::json;

pub(super) fn finish(
    tx: &Tx,
    task: &mut Task,
    run: &mut Run,
    outcome: Outcome,
    ending: Ending,
) -> Result<()> {
    run.summary = run.summary.take().or(ending.summary);
    task.unread_comments += run.unread_comments;
    tx.save_run(run)?;
    let salvage = (outcome != Outcome::Completed).then(|| ending.salvage.stamped(run, tx.now.wall));
    tx.put_salvage(run.id, salvage.as_ref())?;
    if outcome != Outcome::Completed && outcome != Outcome::Blocked {
        tx.emit(&*run, outcome, json!({"cause": run.cause, "error": run.error}))?;
    }

    let doubt = match retry::next(tx, task, run, outcome)? {
        Next::Succeed => None,
        Next::Cancel => return status::change(tx, task, Transition::Cancel(None)),
        _ if outcome == Outcome::ProtocolViolation => Some("the reviewer gave no verdict".into()),
        Next::Retry(at) => return status::change(tx, task, Transition::Retry(at)),
        Next::Escalate(_) => unreachable!("only a worker's failures escalate"),
        Next::GiveUp(why) => Some(format!("the reviewer gave no verdict: {why}")),
        Next::Block => Some(match &run.error {
            Some(why) => format!("the reviewer gave no verdict: {why}"),
            None => "the reviewer has left it to you".into(),
        }),
    };
    task.consecutive_failures = 0;
    task.free_retries = 0;
    let reviewed = round_of(task, run, doubt.is_none());
    tx.emit(
        &*run,
        EventKind::Reviewed,
        json!({"verdict": reviewed.verdict, "round": reviewed.round, "summary": reviewed.findings}),
    )?;
    task.gate.reviewed = Some(reviewed.clone());

    let limits = tx.chosen_run(task.id, None)?.limits;
    match reviewed.verdict {
        Some(VerdictKind::Accepted) => {
            let is_wanted = run.request == Some(Request::Take);
            let is_asked = task.review.unwrap_or(limits.review) || task.inherited().review;
            task.approve(Approver::Agent);
            pass(tx, task, run, is_wanted || is_asked || !task.can_be_passed_by(Approver::Agent))
        }
        Some(_) if reviewed.round < limits.max_review_rounds.get() => send_back(tx, task, run),
        Some(_) => {
            let why = format!("the reviewer has rejected it, in round {0} of {0}", reviewed.round);
            leave_to_a_person(tx, task, Some(why))
        }
        None => leave_to_a_person(tx, task, doubt),
    }
}

fn round_of(task: &Task, run: &Run, has_verdict: bool) -> Reviewed {
    let last_rejection =
        task.gate.reviewed.as_ref().filter(|last| last.verdict == Some(VerdictKind::Rejected));
    Reviewed {
        run: run.id,
        profile: run.profile.clone().unwrap_or_default(),
        round: last_rejection.map_or(1, |last| last.round + 1),
        verdict: run.verdict.filter(|_| has_verdict),
        findings: run.summary.as_deref().map(|findings| text::head(findings, bounds::NOTE).into()),
    }
}

fn pass(tx: &Tx, task: &mut Task, run: &Run, needs_a_person: bool) -> Result<()> {
    if let Some(parent) = status::reworked_parent(tx, task)? {
        status::change(tx, task, Transition::Recheck)?;
        return tx.emit(run, EventKind::Restacked, json!({"parent": parent}));
    }
    if needs_a_person {
        leave_to_a_person(tx, task, None)
    } else {
        status::change(tx, task, Transition::Pass)
    }
}

/// The findings are a comment, so every later brief has them.
fn send_back(tx: &Tx, task: &mut Task, run: &Run) -> Result<()> {
    status::change(tx, task, Transition::SendBack)?;
    let author = run.profile.as_deref().unwrap_or_default();
    let body = format!("Rejected in review: {}", run.summary.as_deref().unwrap_or_default());
    notes::insert_comment(tx, task, author, body, &Actor::run(run.lease())).map(drop)
}

/// With a `doubt`, its children wait even if it is stacked.
fn leave_to_a_person(tx: &Tx, task: &mut Task, doubt: Option<String>) -> Result<()> {
    task.reason = doubt;
    status::change(tx, task, Transition::Review)?;
    let summary = task.result.as_deref().map(|summary| text::head(summary, bounds::NOTE));
    tx.emit(task.id, EventKind::Review, json!({"summary": summary, "reason": task.reason}))
}
