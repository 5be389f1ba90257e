//! Whether another host of a shared board may yet take what this one cannot.
//!
//! No host knows another's config or disk. So a host is taken to be unable
//! only once it has had the time and the room, and has left the task alone.

use crate::time::Time;
use crate::*;
use std::time::Duration;

/// Longer than any timer of a minute takes to come round.
pub const OVERDUE: Duration = Duration::from_secs(90);

pub(super) struct OtherHosts {
    /// Some other host ticks, and takes work.
    exist: bool,
    /// One of them has a run open, which may be why it starts no other.
    are_busy: bool,
    /// A run has just ended, and may have been what held a task back.
    has_run_just_ended: bool,
    pauses: Vec<Pause>,
    now: Time,
}

impl OtherHosts {
    pub fn read(tx: &Tx, this_host: &str) -> Result<Self> {
        let now = tx.now.wall;
        let mut hosts = tx.hosts()?;
        hosts.retain(|host| host.id != this_host && host.is_ticking(now) && !host.draining);
        let mut are_busy = false;
        for host in &hosts {
            are_busy |= tx.load(&host.id)? > 0;
        }
        Ok(Self {
            exist: !hosts.is_empty(),
            are_busy,
            has_run_just_ended: !tx.recent_runs(now - OVERDUE, 1)?.is_empty(),
            pauses: tx.pauses()?,
            now,
        })
    }

    pub fn may_take(&self, tx: &Tx, task: TaskId) -> Result<bool> {
        if !self.exist {
            return Ok(false);
        }
        let task = tx.outline(task)?;
        let retry_at = task.wait().map_or(task.retry_at, |wait| wait.retry_at);
        let since = retry_at.into_iter().fold(task.updated_at, Time::max);
        let is_fresh = since > self.now - OVERDUE;
        // A landing takes no slot, and goes on while its profile is paused.
        let is_held_back =
            task.status == Status::Ready && (self.are_busy || self.is_paused_for(&task));
        Ok(is_fresh || self.has_run_just_ended || is_held_back)
    }

    fn is_paused_for(&self, task: &Task) -> bool {
        let holds =
            |pause: &Pause| pause.reason.is_some() || pause.until > Some(self.now - OVERDUE);
        self.pauses.iter().any(|pause| pause.covers(task) && holds(pause))
    }
}
