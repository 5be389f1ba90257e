//! A person's word on a task that waits in `review`.

use super::access::{Action, authorize};
use super::notes;
use super::status::{self, Transition, wrong_status};

use crate::*;
use serde_json::json;

/// What exactly a person accepts.
#[derive(Debug, Clone, Default)]
pub struct Acceptance {
    /// The commit that the task's work must still be, or the start of its id.
    pub commit: Option<String>,
    /// That work as the repository has it now, if that is not as the board has it.
    pub work: Option<Work>,
}

/// Work that a person has added to is checked before the task is done, if it is a clone's.
pub fn accept(tx: &Tx, name: &TaskRef, acceptance: Acceptance, by: &Actor) -> Result<Task> {
    authorize(tx, by, Action::Review, Some(name))?;
    let mut task = tx.named(name)?;
    if !matches!(task.status, Status::Review | Status::Done) {
        return Err(wrong_status(&task, "only a task in review can be accepted"));
    }
    let checked = task.work.clone();
    if let Some(work) = acceptance.work.filter(|_| task.status == Status::Review) {
        if checked.as_ref().is_none_or(|checked| checked.run != work.run) {
            return Err(wrong_status(&task, "it has run again meanwhile, so look at it again"));
        }
        task.work = Some(work);
    }
    let commit = task.work.as_ref().map(|work| work.commit.clone());
    match (&acceptance.commit, &commit) {
        (Some(_), None) => return Err(invalid!("task {} has no commit as its work", task.id)),
        (Some(wanted), Some(commit)) if !commit.starts_with(wanted) => {
            return Err(invalid!(
                "the work of task {} is now {commit}, not {wanted}; look at it again",
                task.id
            ));
        }
        _ => {}
    }
    if task.status == Status::Done {
        return Ok(task);
    }
    // On a shared board it also takes a run to put the commits there.
    let needs_run = |checked: &Work| {
        Some(&checked.commit) != commit.as_ref()
            && (checked.verified || task.verify.is_some() || tx.is_shared)
    };
    let is_rechecked = task.has_clone() && checked.as_ref().is_some_and(needs_run);
    status::change(
        tx,
        &mut task,
        if is_rechecked { Transition::Recheck } else { Transition::Finish },
    )?;
    tx.emit(task.id, EventKind::Accepted, json!({"by": by.run_id(), "commit": commit}))?;
    Ok(task)
}

/// For whoever is about to complete the task by hand. It does nothing if the task has moved on.
pub fn replace_work(tx: &Tx, id: TaskId, work: Work, by: &Actor) -> Result<()> {
    authorize(tx, by, Action::GiveVerdict, Some(&TaskRef::Id(id)))?;
    let mut task = tx.task(id)?;
    if task.status.is_final()
        || task.work.as_ref().is_none_or(|old| old.run != work.run || *old == work)
    {
        return Ok(());
    }
    task.work = Some(work);
    tx.save_task(&mut task)?;
    tx.emit(id, EventKind::Edited, json!({"fields": ["work"]}))
}

/// Sends the task back, as no failure. The reason is a comment, so every later brief has it.
pub fn reject(tx: &Tx, name: &TaskRef, reason: &str, by: &Actor) -> Result<Task> {
    bounds::check_text("reason", Some(reason))?;
    if reason.trim().is_empty() {
        return Err(invalid!("`reason` is empty; say what the next attempt should change"));
    }
    authorize(tx, by, Action::Review, Some(name))?;
    let mut task = tx.named(name)?;
    if task.status != Status::Review {
        return Err(wrong_status(&task, "only a task in review can be rejected"));
    }
    status::change(tx, &mut task, Transition::Reset)?;
    notes::insert_comment(tx, task.id, &by.name(), format!("Rejected in review: {reason}"), by)?;
    tx.emit(task.id, EventKind::Rejected, json!({"reason": text::head(reason, bounds::NOTE)}))?;
    Ok(task)
}
