//! A person's word on a task that waits in `review`.

use super::access::{Action, authorize};
use super::notes;
use super::status::{self, Transition, wrong_status};

use crate::*;
use serde_json::json;

pub fn accept(tx: &Tx, name: &TaskRef, by: &Actor) -> Result<Task> {
    authorize(tx, by, Action::Review, Some(name))?;
    let mut task = tx.named(name)?;
    match task.status {
        Status::Done => {}
        Status::Review => {
            status::change(tx, &mut task, Transition::Finish)?;
            tx.emit(task.id, EventKind::Accepted, json!({"by": by.run_id()}))?;
        }
        _ => return Err(wrong_status(&task, "only a task in review can be accepted")),
    }
    Ok(task)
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
