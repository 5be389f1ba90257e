//! `kb answer`: the reply to a blocked task's question, which unblocks it.

use super::access::{Action, authorize};
use super::status::wrong_status;
use super::{notes, steer};
use crate::*;
use serde_json::json;

/// The answer is a comment, so every later brief has it. A worker that has asked need not have gone yet.
pub fn answer(tx: &Tx, name: &TaskRef, text: &str, by: &Actor) -> Result<Task> {
    bounds::check_text("answer", Some(text))?;
    if text.trim().is_empty() {
        return Err(invalid!("the answer is empty; `kb unblock` goes on without one"));
    }
    authorize(tx, by, Action::Unblock, Some(name))?;
    let task = tx.named(name)?;
    let asker = tx.latest_run(task.id)?.filter(|run| has_asked(run, &task));
    let options = match &asker {
        Some(run) => &run.options[..],
        None if task.question.is_some() => task.options(),
        None if task.status == Status::Blocked => {
            let advice = format!(
                "it asks nothing, but has failed; `kb comment`, and `kb unblock {}`",
                task.id
            );
            return Err(wrong_status(&task, &advice));
        }
        None => return Err(wrong_status(&task, "it asks nothing, so use `kb comment`")),
    };
    let text = chosen(options, text).to_owned();
    if let Some(run) = asker {
        tx.save_run(&Run { answered: true, ..run })?;
    }
    notes::insert_comment(tx, &task, &by.name(), format!("Answer: {text}"), by)?;
    tx.emit(task.id, EventKind::Answered, json!({"body": text::head(&text, bounds::NOTE)}))?;
    steer::unblock(tx, name, by)
}

/// Whether the run has asked a question that still stands.
pub fn has_asked(run: &Run, task: &Task) -> bool {
    let is_still_asked = run.is_open() || (task.question.is_some() && task.reason == run.summary);
    run.verdict == Some(VerdictKind::Blocked) && !run.is_delegated() && is_still_asked
}

/// An option's number stands for it, unless that number is itself an option.
fn chosen<'a>(options: &'a [String], text: &'a str) -> &'a str {
    let place = text.trim().parse::<usize>().ok().and_then(|number| number.checked_sub(1));
    match place.and_then(|place| options.get(place)) {
        Some(option) if !options.iter().any(|option| option == text.trim()) => option,
        _ => text,
    }
}

#[test]
fn a_number_picks_an_option_unless_it_is_one() {
    let options = ["sqlite", "postgres", "1"].map(String::from);
    for (text, expected) in
        [("2", "postgres"), ("1", "1"), ("4", "4"), ("0", "0"), ("both", "both")]
    {
        assert_eq!(chosen(&options, text), expected);
    }
}
