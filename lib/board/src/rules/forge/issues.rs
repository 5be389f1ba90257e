//! Keeping a task in step with the issue that it was made from.

use crate::rules::status::{self, Transition};
use crate::rules::{edit, notes, passes, steer};
use crate::*;
use serde_json::json;

/// An issue's title and body, as a task has them.
#[derive(Debug, Clone, serde::Serialize)]
pub struct Text {
    pub title: String,
    pub body: String,
}

/// What has come of an edit.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Restated {
    Updated,
    Commented,
}

/// Gives the task its issue's text, if that has changed since the task last got it.
/// One that has started keeps what it was asked, and gets a comment.
pub fn restate(tx: &Tx, id: TaskId, new: &Text, by: &Actor) -> Result<Option<Restated>> {
    let name = TaskRef::Id(id);
    let task = tx.task(id)?;
    let digest = text::digest(new);
    let known = task.issue.as_ref().map(|issue| &issue.digest).filter(|known| !known.is_empty());
    if known == Some(&digest) || task.status.is_final() {
        return Ok(None);
    }
    let is_same = task.title == new.title && task.body.as_ref() == Some(&new.body);
    // With no digest, a difference may be a person's own edit of the task, which must stay.
    let restated = if is_same {
        None
    } else if known.is_some() && tx.latest_run(id)?.is_none() {
        let Text { title, body } = new.clone();
        let spec = Spec { title: Some(title), body: Some(body), ..Spec::default() };
        edit::edit(tx, &name, spec, &[], by)?;
        Some(Restated::Updated)
    } else {
        let said =
            format!("The issue has been edited, and now reads:\n\n{}\n\n{}", new.title, new.body);
        notes::comment(tx, &name, &by.name(), text::head(&said, bounds::TEXT).into(), by)?;
        note(tx, id, |issue| issue.edited_at = Some(tx.now.wall))?;
        if let Some(repo) = task.repo().filter(|_| task.awaited_on_forge().is_some()) {
            passes::hasten(tx, repo)?;
        }
        Some(Restated::Commented)
    };
    note(tx, id, |issue| issue.digest = digest)?;
    Ok(restated)
}

/// Whether the task's issue has been edited since its worker last started.
pub fn is_outdated(tx: &Tx, task: &Task) -> Result<bool> {
    let Some(edited_at) = task.issue.as_ref().and_then(|issue| issue.edited_at) else {
        return Ok(false);
    };
    let has_read_it =
        |run: &Run| run.is_attempt() && run.has_worker() && run.claimed_at > edited_at;
    Ok(!tx.runs(task.id)?.iter().any(has_read_it))
}

/// Blocks the task for these issues, or lets it go once there is none.
pub fn set_prerequisites(tx: &Tx, id: TaskId, numbers: Vec<u64>) -> Result<()> {
    note_labelled(tx, id, |known| known.prerequisites = numbers.clone())?;
    let mut task = tx.task(id)?;
    if numbers.is_empty() {
        status::change(tx, &mut task, Transition::Reset)?;
        return tx.emit(id, EventKind::Unblocked, json!({}));
    }
    let reason = format!("it {}", prerequisites_in_words(&numbers));
    status::change(tx, &mut task, Transition::Block(Some(reason.clone())))?;
    tx.emit(id, EventKind::Blocked, json!({"reason": reason}))
}

/// The issues that the task is blocked for. A person who has unblocked it has waived them.
pub fn prerequisites(task: &Task) -> &[u64] {
    let numbers = task.labelled().map_or(&[][..], |known| &known.prerequisites);
    let reason = format!("it {}", prerequisites_in_words(numbers));
    if task.status == Status::Blocked && task.reason == Some(reason) { numbers } else { &[] }
}

pub fn prerequisites_in_words(numbers: &[u64]) -> String {
    let names = Vec::from_iter(numbers.iter().map(|number| format!("#{number}")));
    format!("depends on {}, and starts once that is labelled or closed", text::listed(&names, 10))
}

/// Cancels the task of an issue that is no longer wanted, and says whether it did. It does so
/// once, so a person can reopen the task. An issue that its own merge has closed cancels nothing.
pub fn withdraw(tx: &Tx, id: TaskId, reason: &str, by: &Actor) -> Result<bool> {
    let (name, task) = (TaskRef::Id(id), tx.outline(id)?);
    note(tx, id, |issue| issue.is_withdrawn = true)?;
    if task.status.is_final()
        || task.issue.as_ref().is_some_and(|issue| issue.is_withdrawn)
        || task.request().is_some_and(PullRequest::is_merged)
    {
        return Ok(false);
    }
    notes::comment(tx, &name, &by.name(), format!("Cancelled: {reason}"), by)?;
    // The next pass closes its pull request.
    if let Some(repo) = task.repo().filter(|_| task.request_url().is_some()) {
        passes::hasten(tx, repo)?;
    }
    steer::cancel(tx, &name, by).map(|_| true)
}

/// Changes what the task remembers of its issue.
pub fn note(tx: &Tx, id: TaskId, change: impl FnOnce(&mut Issue)) -> Result<()> {
    let mut task = tx.outline(id)?;
    let before = task.issue.clone();
    change(task.issue.get_or_insert_default());
    if task.issue == before { Ok(()) } else { tx.save_task(&mut task) }
}

pub fn note_labelled(tx: &Tx, id: TaskId, change: impl FnOnce(&mut Labelled)) -> Result<()> {
    note(tx, id, |issue| change(issue.labelled.get_or_insert_default()))
}
