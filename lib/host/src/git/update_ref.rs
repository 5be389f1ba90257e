//! Setting a ref in the user's repository, where a git that was killed may have left its lock.

use super::Git;
use anyhow::Result;
use std::fs;
use std::path::Path;
use std::time::{Duration, SystemTime};

/// Git holds a ref's lock for a moment. One that lasts this long has no owner.
const LOCK_PATIENCE: Duration = Duration::from_secs(1);

impl Git {
    /// Runs `git update-ref NAME COMMIT`, with `rest` after it. The change is on disk when it returns.
    pub(super) fn update_ref(&self, name: &str, commit: &str, rest: &[&str]) -> Result<()> {
        let update = || {
            self.run([&["update-ref", name, commit], rest].concat())?;
            self.sync_ref(name)
        };
        let Err(refusal) = update() else { return Ok(()) };
        let lock = self.common_dir()?.join(format!("{name}.lock"));
        // An earlier move may have been to another commit.
        let earlier = fs::read_to_string(&lock).unwrap_or_default();
        let earlier = earlier.trim();
        let holders = ["for-each-ref", "--count=1", &format!("--points-at={earlier}"), "refs/kb"];
        let was_ours =
            name.starts_with("refs/kb/") || self.run(holders).is_ok_and(|found| !found.is_empty());
        if remove_stale_lock(
            &lock,
            if was_ours { earlier } else { commit },
            SystemTime::UNIX_EPOCH,
        )? {
            update()
        } else {
            Err(refusal)
        }
    }

    /// For one of kb's own.
    pub(super) fn delete_ref(&self, name: &str) -> Result<()> {
        let delete = || self.run(["update-ref", "-d", name]).map(drop);
        let Err(refusal) = delete() else { return Ok(()) };
        let top = self.common_dir()?;
        let lock = top.join(format!("{name}.lock"));
        let made_at = |file: &Path| file.metadata().and_then(|found| found.modified()).ok();
        let Some(locked_at) = made_at(&lock) else { return Err(refusal) };
        if !remove_stale_lock(&lock, fs::read_to_string(&lock)?.trim(), locked_at)? {
            return Err(refusal);
        }
        // Git makes these just after the ref's own lock, and removes them before it.
        for file in ["packed-refs.new", "packed-refs.lock"].map(|name| top.join(name)) {
            if made_at(&file).is_some_and(|at| at >= locked_at && at < locked_at + LOCK_PATIENCE) {
                fs::remove_file(file)?;
            }
        }
        delete()
    }

    /// Git syncs a ref's new file, but not its renaming, which a power cut could still undo.
    pub(super) fn sync_ref(&self, name: &str) -> Result<()> {
        let top = self.common_dir()?;
        let folders = Path::new(name).ancestors().skip(1).chain([Path::new("reftable")]);
        for folder in folders.filter_map(|folder| fs::File::open(top.join(folder)).ok()) {
            folder.sync_all()?;
        }
        Ok(())
    }
}

/// Removes a lock that a move to `commit`, begun at `since`, can have left. Says whether it did.
pub(super) fn remove_stale_lock(lock: &Path, commit: &str, since: SystemTime) -> Result<bool> {
    let locked_at = || {
        let content = fs::read_to_string(lock).ok()?;
        let time = lock.metadata().ok()?.modified().ok()?;
        (time >= since && ["", commit].contains(&content.trim())).then_some(time)
    };
    let Some(time) = locked_at() else { return Ok(false) };
    std::thread::sleep(LOCK_PATIENCE.saturating_sub(time.elapsed().unwrap_or_default()));
    let is_stale = locked_at() == Some(time);
    if is_stale {
        fs::remove_file(lock)?;
    }
    Ok(is_stale)
}
