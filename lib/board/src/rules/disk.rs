//! A disk that is short of room is no task's fault, and the user hears of it once.

use super::conclude::Conclusion;
use crate::limits::{Limits, Size};
use crate::store::Subject;
use crate::*;
use serde_json::json;

/// With less room than this, any step may fail without a word.
const FULL: u64 = 1 << 20;

/// The default `min_free_disk` of a `clone:`.
const ROOM_FOR_A_CLONE: Size = Size(2 << 30);

impl Limits {
    /// The free space below which no such workspace is made.
    pub fn room_for(&self, workspace: &Workspace) -> Option<Size> {
        let by_default = workspace.repo().map(|_| ROOM_FOR_A_CLONE);
        self.min_free_disk.map_or(by_default, |given| given.0)
    }
}

/// Whether a run that has just ended, with `free` bytes left, ran out of room.
/// A program often removes what it could not finish, and so leaves some.
pub fn was_full(free: u64, salvage: &Salvage) -> bool {
    let complains = || {
        let said = salvage.logs(16 << 10) + salvage.commit_error.as_deref().unwrap_or_default();
        said.contains("No space left on device") || said.contains("ENOSPC")
    };
    free < FULL || (free < ROOM_FOR_A_CLONE.0 && complains())
}

/// Takes a failure on a full disk for no failure, unless the run had passed a limit.
pub(super) fn excuse(ending: &Ending, conclusion: Conclusion) -> Conclusion {
    if !ending.is_disk_full || !conclusion.outcome.is_failure() || ending.course.halt.is_some() {
        return conclusion;
    }
    let error = format!("the disk is full: {}", conclusion.error.unwrap_or_default());
    (Outcome::Reclaimed, Some(Cause::DiskFull), error).into()
}

/// Whether the board's record of this host's disk is out of date. `wanted` is the
/// `min_free_disk` that holds back a task now. The record is cleared only at a tenth
/// above it, so that a disk which hovers there is not news each time.
pub fn has_news(tx: &Tx, me: &Host, wanted: Option<Size>) -> Result<bool> {
    Ok(match tx.host(&me.id)?.and_then(|host| host.low_disk) {
        None => wanted.is_some(),
        Some(least) => {
            tx.site.free_space() > Some(least as u64 + least as u64 / 10) && wanted.is_none()
        }
    })
}

pub fn note(tx: &Tx, me: &Host, wanted: Option<Size>) -> Result<()> {
    if !has_news(tx, me, wanted)? {
        return Ok(());
    }
    let known = tx.host(&me.id)?.unwrap_or_else(|| me.clone());
    tx.save_host(&Host { low_disk: wanted.map(|least| least.0 as i64), ..known })?;
    let Some(least) = wanted else { return Ok(()) };
    let free = Size(tx.site.free_space().unwrap_or(0));
    let reason = format!(
        "{} has {free} free, less than min_free_disk ({least}), so it makes no new workspace",
        me.name
    );
    let payload = json!({"host": me.id, "reason": reason, "free": free, "min_free_disk": least});
    tx.emit(Subject::default(), EventKind::LowDisk, payload)
}
