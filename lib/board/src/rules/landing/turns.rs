//! Tasks that conflict in the same file go back to their workers one at a time.
//!
//! Mended side by side, they would conflict with each other again. Only one of
//! them would land in each round, and the last would run out of rounds.

use super::queue;
use crate::*;

/// The earlier task that `task` must wait for. With none, its own turn is recorded.
pub(super) fn take(tx: &Tx, task: &Task, files: &[String]) -> Result<Option<TaskId>> {
    let name = queue::name_of(task);
    let mut state = tx.queue_state(&name)?;
    for (other, its_files) in std::mem::take(&mut state.reworks) {
        if other == task.id || !is_on_its_way(tx, other)? {
            continue;
        }
        if its_files.iter().any(|file| files.contains(file)) {
            return Ok(Some(other));
        }
        state.reworks.push((other, its_files));
    }
    state.reworks.push((task.id, files.into()));
    tx.save_queue_state(&name, &state)?;
    Ok(None)
}

/// The task whose turn `task` is still waiting out.
pub fn ahead_of(tx: &Tx, task: &Task) -> Result<Option<TaskId>> {
    match task.wait().and_then(|wait| wait.behind) {
        Some(other) if is_on_its_way(tx, other)? => Ok(Some(other)),
        _ => Ok(None),
    }
}

/// A task that itself waits to land holds nobody back, so no two wait for each other.
fn is_on_its_way(tx: &Tx, id: TaskId) -> Result<bool> {
    let task = tx.outline(id)?;
    Ok(match task.status {
        Status::Ready | Status::Running | Status::Review => task.land.is_some(),
        Status::Landing if task.wait().is_none() => queue::undone_ancestors(tx, &task)?.is_empty(),
        _ => false,
    })
}
