//! What may happen on a board, one file for each rule.
//!
//! Each rule runs inside the caller's transaction and emits its own events. A
//! rule that returns an error has changed nothing, because the transaction is
//! rolled back. A parameter `by` is the lease of the run that asks, or `None`
//! for a person.

pub mod add;
pub mod archive;
pub mod claim;
pub mod close;
pub mod conclude;
pub mod delegate;
pub mod edit;
pub mod hosts;
pub mod import;
pub mod lease;
pub mod link;
pub mod money;
pub mod notes;
pub mod notify;
pub mod pause;
pub mod promote;
pub mod reclaim;
pub mod resume;
mod retry;
pub mod review;
pub mod steer;
pub mod verdict;

use crate::{Error, Result, Status, Task, Tx, invalid};

/// Puts a task back in the queue with a clean slate.
fn revive(tx: &Tx, task: &mut Task) -> Result<()> {
    task.status = task.queued_status(tx.now.wall);
    (task.reason, task.result, task.retry_at) = (None, None, None);
    (task.consecutive_failures, task.free_retries) = (0, 0);
    tx.save_task(task)
}

/// The only way that a task becomes `done`, so its children's counts stay true.
fn finish(tx: &Tx, task: &mut Task) -> Result<()> {
    task.status = Status::Done;
    tx.save_task(task)?;
    tx.stop_waiting_on(task.id)
}

fn wrong_status(task: &Task, advice: &str) -> Error {
    invalid!("task {} is {}; {advice}", task.id, task.status)
}
