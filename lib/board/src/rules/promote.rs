//! `todo` becomes `ready` when every parent is done and `not_before` has come. A goal moves on when its tasks are finished.

use super::status::{self, Transition};
use crate::{EventKind, Result, TaskId, Tx};
use serde_json::json;

/// Keeps one transaction short enough that heartbeats get their turn.
pub const BATCH: u32 = 500;

/// Promotes up to [`BATCH`] tasks.
pub fn promote(tx: &Tx) -> Result<Vec<TaskId>> {
    let mut promoted = Vec::new();
    for mut task in tx.due(BATCH)? {
        if task.held.is_some() {
            super::goal::advance(tx, &mut task)?;
        } else {
            status::change(tx, &mut task, Transition::Queue)?;
            tx.emit(task.id, EventKind::Promoted, json!({}))?;
        }
        promoted.push(task.id);
    }
    Ok(promoted)
}
