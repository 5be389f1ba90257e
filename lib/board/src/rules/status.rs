//! The one place where a task's status changes.
//!
//! A rule says what has happened to the task. This checks that it can happen,
//! and keeps the fields that depend on the status in step with it.

use crate::time::Time;
use crate::{Error, PendingCheck, Result, RunId, Status, Task, Tx, invalid};

#[derive(Debug, Clone)]
pub enum Transition {
    /// To `todo` or `ready`, whichever its parents and `not_before` now allow.
    Queue,
    Start(RunId),
    /// Back to the queue after a run, to start no sooner than this.
    Retry(Option<Time>),
    /// Back to the queue, with its result and its counts of retries cleared.
    Reset,
    /// As `Reset`, from `done` or `cancelled`.
    Reopen,
    /// Back to the queue, for the check of what a person has accepted.
    Recheck,
    Review,
    Finish,
    /// With the reason.
    Block(Option<String>),
    Cancel(Option<String>),
}

impl Transition {
    fn can_follow(&self, status: Status) -> bool {
        use Status::*;
        match self {
            Self::Queue => matches!(status, Todo | Ready),
            Self::Start(_) => matches!(status, Todo | Ready | Review | Blocked),
            Self::Retry(_) | Self::Review => status == Running,
            Self::Reset => matches!(status, Review | Blocked),
            Self::Reopen => status.is_final(),
            Self::Recheck => status == Review,
            Self::Finish => matches!(status, Running | Review),
            Self::Block(_) | Self::Cancel(_) => !status.is_final(),
        }
    }
}

/// Changes the task and saves it.
pub(super) fn change(tx: &Tx, task: &mut Task, transition: Transition) -> Result<()> {
    apply(task, transition, tx.now.wall)?;
    tx.save_task(task)?;
    if task.status == Status::Done {
        tx.stop_waiting_on(task.id)?;
    }
    Ok(())
}

/// As [`change`], for a caller that stores the task in its own way.
pub(super) fn apply(task: &mut Task, transition: Transition, now: Time) -> Result<()> {
    if !transition.can_follow(task.status) {
        let why =
            format!("task {} is {}, which {transition:?} cannot follow", task.id, task.status);
        return Err(Error::Impossible(why));
    }
    task.run = None;
    task.status = match transition {
        Transition::Queue => task.queued_status(now),
        Transition::Start(run) => {
            task.run = Some(run);
            task.retry_at = None;
            Status::Running
        }
        Transition::Retry(at) => {
            task.retry_at = at;
            task.queued_status(now)
        }
        Transition::Recheck => {
            task.reason = None;
            task.pending_check = Some(PendingCheck::Accepted);
            task.queued_status(now)
        }
        Transition::Reset | Transition::Reopen => {
            task.pending_check = None;
            task.archived_at = None;
            task.reason = None;
            task.result = None;
            task.retry_at = None;
            task.consecutive_failures = 0;
            task.free_retries = 0;
            task.queued_status(now)
        }
        Transition::Review => Status::Review,
        Transition::Finish => {
            task.reason = None;
            Status::Done
        }
        Transition::Block(reason) => {
            task.reason = reason;
            task.retry_at = None;
            Status::Blocked
        }
        Transition::Cancel(reason) => {
            task.reason = reason;
            task.retry_at = None;
            Status::Cancelled
        }
    };
    Ok(())
}

/// The error for a request that the task's status rules out.
pub(super) fn wrong_status(task: &Task, advice: &str) -> Error {
    invalid!("task {} is {}; {advice}", task.id, task.status)
}
