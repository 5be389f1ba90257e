//! Whether an agent's retry carries on its last conversation.
//!
//! It does when that was cut off, and when there is an answer or feedback on its
//! work, so that it need not read the code again.

use super::conclude::Conclusion;
use crate::limits::Finish;
use crate::{Agent, Cause, Ending, Outcome, Report, Result, Run, RunKind, Tx};

/// Bounds a conversation whose length the agent does not report.
const MOST_RUNS: usize = 6;

/// What a resumed agent is told first.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Occasion {
    CutOff,
    NoVerdict,
    Answer,
    HandedBack,
    /// A failed check, a rejection or a reopening.
    Feedback,
}

/// The run whose conversation `run` should continue, from those before it, oldest first.
pub fn resumable<'a>(run: &Run, agent: Agent, earlier: &[&'a Run]) -> Option<(&'a Run, Occasion)> {
    use Outcome::*;
    let is_telling = |earlier: &Run| {
        let is_others_probe = earlier.is_futile() && earlier.profile != run.profile;
        (earlier.usage.conversation_id.is_some() && !is_others_probe)
            || earlier.cause == Some(Cause::ResumeFailed)
            || (earlier.verdict.is_some() && !earlier.is_takeover())
    };
    let at = earlier.iter().rposition(|earlier| is_telling(earlier))?;
    let last = earlier[at];
    let conversation = last.usage.conversation_id.as_ref()?;
    if run.is_review() || last.agent != Some(agent) || last.profile != run.profile {
        return None;
    }
    let was_checked_since = earlier[at..].iter().any(|later| later.kind == RunKind::Check);
    let occasion = match (last.outcome?, last.cause) {
        (_, Some(Cause::ResumeFailed)) => return None,
        _ if earlier[at..].iter().any(|later| later.is_takeover()) => Occasion::HandedBack,
        (_, Some(Cause::NoVerdict)) => Occasion::NoVerdict,
        (Blocked, _) if last.answered => Occasion::Answer,
        (Completed | VerifyFailed, _)
        | (Crashed, Some(Cause::MergeConflict | Cause::Protected | Cause::Hook)) => {
            Occasion::Feedback
        }
        _ if was_checked_since => Occasion::Feedback,
        (TimedOut | Crashed | RateLimited | Reclaimed, _) if last.verdict.is_none() => {
            Occasion::CutOff
        }
        _ => return None,
    };
    let runs =
        earlier.iter().filter(|other| other.usage.conversation_id.as_ref() == Some(conversation));
    let is_too_long = runs.filter(|other| !other.is_futile()).count() >= MOST_RUNS
        || last
            .usage
            .context_tokens
            .zip(run.limits.max_resume_tokens.0)
            .is_some_and(|(used, most)| used > most);
    (occasion != Occasion::Feedback || !is_too_long).then_some((last, occasion))
}

/// Under `finish = "call"`, an agent that ends its turn with no verdict gets one free turn to give it.
pub(super) fn ask_for_verdict(
    tx: &Tx,
    run: &Run,
    ending: &Ending,
    conclusion: Conclusion,
) -> Result<Conclusion> {
    let has_only_forgotten = conclusion.outcome == Outcome::ProtocolViolation
        && run.limits.finish == Finish::Call
        && ending.course.report == Some(Report::Success)
        && run.usage.conversation_id.is_some()
        && !run.is_delegated();
    if !has_only_forgotten {
        return Ok(conclusion);
    }
    // A free retry between, as after a restart, does not earn it another.
    let runs = tx.runs(run.task)?;
    let is_free = |earlier: &&Run| {
        matches!(earlier.outcome, None | Some(Outcome::Reclaimed | Outcome::RateLimited))
    };
    if runs.iter().rev().take_while(is_free).any(|earlier| earlier.cause == Some(Cause::NoVerdict))
    {
        return Ok(conclusion);
    }
    Ok(Conclusion { outcome: Outcome::Reclaimed, cause: Some(Cause::NoVerdict), ..conclusion })
}
