//! How a comment reaches the worker of a running task.
//!
//! The run counts those that wait for it, so a heartbeat looks for them only when there are some.
//! Read or not, every comment is in each later brief.

use super::lease;
use crate::*;

crate::names! {
    /// When a worker will get a comment.
    pub enum Delivery {
        AfterToolCall = "after_tool_call",
        Heartbeat = "heartbeat",
        Interrupt = "interrupt",
        NextAttempt = "next_attempt",
        /// The task is finished, or the comment is its worker's own.
        None = "none",
    }
}

/// Notes a comment that is about to be stored on the run that should hear of it.
pub(super) fn post(tx: &Tx, task: &Task, comment: &mut Comment) -> Result<Delivery> {
    if comment.run.is_some() && comment.run == task.run {
        comment.read_at = Some(tx.now.wall);
        return Ok(Delivery::None);
    }
    let Some(mut run) = lease::open_run(tx, task)?.filter(Run::has_worker) else {
        return Ok(if task.status.is_final() { Delivery::None } else { Delivery::NextAttempt });
    };
    run.unread_comments += 1;
    tx.save_run(&run)?;
    Ok(if !is_listening(&run) {
        Delivery::NextAttempt
    } else if run.agent.is_some_and(Agent::hears_comments) {
        Delivery::AfterToolCall
    } else {
        Delivery::Heartbeat
    })
}

/// A worker that has given its verdict, or is being stopped, would not act on a comment.
pub fn is_listening(run: &Run) -> bool {
    run.has_worker() && run.verdict.is_none() && run.request.is_none()
}

/// The comments that the run has not had, oldest first. They now count as read.
pub fn take(tx: &Tx, lease: &Lease) -> Result<Vec<Comment>> {
    let mut run = lease::held(tx, lease)?;
    let mut unread = if run.has_worker() { tx.unread_comments(run.task)? } else { Vec::new() };
    if let Some(last) = unread.last() {
        lease::mark_read(tx, &mut run, last.id)?;
        tx.save_run(&run)?;
    }
    unread.iter_mut().for_each(|comment| comment.read_at = Some(tx.now.wall));
    Ok(unread)
}
