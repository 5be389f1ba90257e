//! Whether an agent's retry carries on its last conversation.
//!
//! It does when that was cut off. After a verdict or a failed check the task
//! has changed hands or meaning, and a fresh start from the brief is cleaner.

use crate::{Agent, Cause, Outcome, Run};

/// The run whose conversation `run` should continue, from those before it, oldest first.
pub fn resumable<'a>(
    run: &Run,
    agent: Agent,
    earlier: impl DoubleEndedIterator<Item = &'a Run>,
) -> Option<&'a Run> {
    use Outcome::*;
    let is_telling = |earlier: &&Run| {
        earlier.usage.conversation_id.is_some()
            || earlier.cause == Some(Cause::ResumeFailed)
            || earlier.verdict.is_some()
    };
    let last = earlier.rev().find(is_telling)?;
    let was_cut_off = matches!(last.outcome?, TimedOut | Crashed | RateLimited | Reclaimed)
        && last.verdict.is_none();
    let is_same_worker = last.agent == Some(agent) && last.profile == run.profile;
    (was_cut_off && is_same_worker && last.cause != Some(Cause::ResumeFailed)).then_some(last)
}
