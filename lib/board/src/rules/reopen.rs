//! Sending a finished task back to the queue, with its history and its work.

use super::access::{Action, authorize};
use super::notes;
use super::status::{self, Transition, wrong_status};
use crate::*;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;

#[derive(Debug, Serialize, JsonSchema)]
pub struct Reopened {
    #[serde(flatten)]
    pub task: Task,
    /// Its children that have had an attempt, and so began from its old work.
    pub started_children: Vec<TaskId>,
}

/// Its children wait for it again; one that is running does so from its next attempt.
/// The reason is a comment, so every later brief has it.
pub fn reopen(tx: &Tx, name: &TaskRef, reason: Option<&str>, by: &Actor) -> Result<Reopened> {
    bounds::check_text("reason", reason)?;
    authorize(tx, by, Action::Reopen, Some(name))?;
    let mut task = tx.named(name)?;
    if !task.status.is_final() {
        return Err(wrong_status(&task, "only a done or cancelled task can be reopened"));
    }
    if task.delegated {
        return Err(invalid!(
            "task {} was part of a delegated call, which has ended; add a new task",
            task.id
        ));
    }
    let mut started_children = Vec::new();
    if task.status == Status::Done {
        for id in tx.children(task.id)? {
            started_children.extend(tx.latest_run(id)?.map(|_| id));
        }
    }
    status::change(tx, &mut task, Transition::Reopen)?;
    super::goal::await_again(tx, &task)?;
    let reason = reason.filter(|reason| !reason.trim().is_empty());
    if let Some(reason) = reason {
        notes::insert_comment(tx, &task, &by.name(), format!("Reopened: {reason}"), by)?;
    }
    let reason = reason.map(|reason| text::head(reason, bounds::NOTE));
    tx.emit(
        task.id,
        EventKind::Reopened,
        json!({"reason": reason, "started_children": started_children}),
    )?;
    Ok(Reopened { task, started_children })
}
