//! A person's word on a task that waits in `review`.

use super::status::{self, Transition, wrong_status};
use super::{lease, notes};

use crate::*;
use serde_json::json;

pub fn accept(tx: &Tx, name: &TaskRef, by: Option<&Lease>) -> Result<Task> {
    let mut task = reviewed(tx, name, by)?;
    match task.status {
        Status::Done => {}
        Status::Review => {
            status::change(tx, &mut task, Transition::Finish)?;
            tx.emit(task.id, EventKind::Accepted, json!({"by": by.map(|lease| lease.run)}))?;
        }
        _ => return Err(wrong_status(&task, "only a task in review can be accepted")),
    }
    Ok(task)
}

/// Sends the task back, as no failure. The reason is a comment, so every later brief has it.
pub fn reject(
    tx: &Tx,
    name: &TaskRef,
    reason: &str,
    author: &str,
    by: Option<&Lease>,
) -> Result<Task> {
    bounds::check_text("reason", Some(reason))?;
    if reason.trim().is_empty() {
        return Err(invalid!("`reason` is empty; say what the next attempt should change"));
    }
    let mut task = reviewed(tx, name, by)?;
    if task.status != Status::Review {
        return Err(wrong_status(&task, "only a task in review can be rejected"));
    }
    status::change(tx, &mut task, Transition::Reset)?;
    notes::insert_comment(tx, task.id, author, format!("Rejected in review: {reason}"), by)?;
    tx.emit(task.id, EventKind::Rejected, json!({"reason": text::head(reason, bounds::NOTE)}))?;
    Ok(task)
}

fn reviewed(tx: &Tx, name: &TaskRef, by: Option<&Lease>) -> Result<Task> {
    let reviewer = lease::acting(tx, by)?;
    let task = tx.named(name)?;
    if reviewer.is_some_and(|run| run.task == task.id) {
        return Err(invalid!("a run cannot review its own task"));
    }
    Ok(task)
}
