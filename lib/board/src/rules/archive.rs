//! Hiding finished tasks, and deciding whose files may be removed.
//!
//! Only `done` and `cancelled` tasks can be archived or collected.

use super::access::{Action, authorize};
use super::status::wrong_status;
use super::steer;
use crate::time::Time;
use crate::*;
use serde_json::json;

/// Archiving a blocked task gives it up: it is cancelled, and keeps its reason.
pub fn archive(tx: &Tx, name: &TaskRef, by: &Actor) -> Result<Task> {
    authorize(tx, by, Action::Archive, Some(name))?;
    let mut task = tx.named(name)?;
    if task.status == Status::Blocked {
        task = Task { reason: task.reason, ..steer::cancel(tx, name, by)? };
    }
    if !task.status.is_final() {
        return Err(wrong_status(&task, "finish or cancel it before archiving it"));
    }
    if task.archived_at.is_none() {
        task.archived_at = Some(tx.now.wall);
        tx.save_task(&mut task)?;
        tx.emit(task.id, EventKind::Archived, json!({}))?;
    }
    Ok(task)
}

/// Whether `task` finished before `cutoff` and no open task depends on it,
/// directly or through finished ones: a summary may point to older files.
pub fn is_collectable(tx: &Tx, task: &Task, cutoff: Time) -> Result<bool> {
    if !task.status.is_final() || task.updated_at > cutoff {
        return Ok(false);
    }
    let mut seen = std::collections::HashSet::new();
    let mut stack = tx.children(task.id)?;
    while let Some(id) = stack.pop() {
        if !tx.task(id)?.status.is_final() {
            return Ok(false);
        }
        stack.extend(tx.children(id)?.into_iter().filter(|&child| seen.insert(child)));
    }
    Ok(true)
}

/// Records that a task's files are gone. Its runs, events and salvage stay.
pub fn note_collected(tx: &Tx, task: TaskId, saved: Option<&str>) -> Result<()> {
    tx.delete_attachments(task)?;
    tx.emit(task, EventKind::Collected, json!({"commit": saved}))
}

/// Records that a landed task's workspace is gone, and its branch if one is named.
pub fn note_freed(tx: &Tx, task: TaskId, saved: Option<&str>, branch: Option<&str>) -> Result<()> {
    tx.emit(task, EventKind::Collected, json!({"commit": saved, "branch": branch}))
}
