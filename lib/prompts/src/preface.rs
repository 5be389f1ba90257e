//! What a resumed agent is told before its brief.

use crate::facts::Facts;
use crate::handover::quoted;
use crate::news;
use kb_board::rules::resume::Occasion;
use kb_board::{Comment, Run, text};

const KIB: usize = 1024;
const NO_VERDICT: &str = "You ended your turn without a verdict. If the task is done, run \
    `kb complete --summary`. If you cannot do it, run `kb block --reason`. Otherwise finish it first.";

/// `last` is the run whose conversation goes on.
pub fn preface(facts: &Facts, last: &Run, occasion: Occasion) -> String {
    let comments = since(facts, last);
    let said: Vec<_> = comments.iter().map(|comment| &*comment.body).collect();
    let opening = match occasion {
        Occasion::CutOff => format!(
            "Your last turn on this task was cut off, and whatever you had running was stopped.\n\n{}{}\
             Check what state your work is in, then carry on from there.",
            quoted("Why", last.error.as_deref().unwrap_or_default(), KIB, text::head),
            news::tell(&comments)
        ),
        Occasion::NoVerdict => NO_VERDICT.into(),
        Occasion::HandedBack => format!(
            "A person took this task over, and has handed it back to you. Your workspace has their work now, so look at it again before you go on.\n\n{}",
            news::tell(&comments)
        ),
        Occasion::Answer => format!(
            "You blocked this task with a question, and it has been answered.\n\n{}Carry on from where you stopped.",
            quoted("The reply", &said.join("\n\n"), 8 * KIB, text::head)
        ),
        Occasion::Feedback if facts.task.is_goal() => format!(
            "This goal is not reached, and is back with you.\n\n{}Plan what is missing.",
            quoted("The feedback", &said.join("\n\n"), 3 * KIB, text::head)
        ),
        Occasion::Feedback => {
            let failure = facts.earlier.last().and_then(|(run, _)| run.error.as_deref());
            format!(
                "You reported this task done, and it has been sent back to you.\n\n{}{}\
                 Your work is still in your workspace. Put that right, and keep the rest.",
                quoted("What failed", failure.unwrap_or_default(), KIB, text::head),
                quoted("The feedback", &said.join("\n\n"), 3 * KIB, text::head)
            )
        }
    };
    opening + " Here is the task as it stands now.\n\n"
}

/// The comments that the conversation of `last` has not had.
fn since(facts: &Facts, last: &Run) -> Vec<Comment> {
    let is_own = |comment: &Comment| {
        facts.earlier.iter().any(|(run, _)| Some(run.id) == comment.run && run.agent.is_some())
    };
    let is_new = |comment: &&Comment| {
        let was_missed = comment.at >= last.claimed_at
            && comment.read_at.is_none_or(|at| Some(at) > last.ended_at);
        was_missed && !is_own(comment)
    };
    facts.comments.iter().filter(is_new).cloned().collect()
}
