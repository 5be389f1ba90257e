//! The one rule for a lock that a killed git has left: kb removes it only if it cannot be the user's.
//!
//! That holds for a lock in a place that only kb and its finished workers use. It also holds for one that
//! kb had noted it would take, if its content or its time bears that out. Any other stays, and git's error names it.

use crate::{Beneath, if_exists};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{fs, io, thread};

/// Removes the locks of a clone in which nothing is running.
pub fn clear_in_clone(git_dir: &Beneath, branch: &str) {
    let own =
        ["index", "HEAD", "ORIG_HEAD", "config", "packed-refs", &format!("refs/heads/{branch}")];
    own.iter().for_each(|name| _ = git_dir.remove(&format!("{name}.lock")));
}

/// For a lock in the user's repository that kb was about to fill with `mark` when it was cut off.
/// Git writes a line's end apart from the line, so that may be missing.
pub fn remove_if_marked(lock: &Path, mark: &str) -> io::Result<()> {
    if fs::read(lock).is_ok_and(|content| content.trim_ascii_end() == mark.trim_end().as_bytes()) {
        if_exists(fs::remove_file(lock))?;
    }
    Ok(())
}

/// For empty locks that kb was about to take at `noted_at`, when it was cut off.
/// It waits until they are too old to belong to a git that is still at work.
pub fn remove_if_taken_at(
    locks: impl IntoIterator<Item = PathBuf>,
    noted_at: SystemTime,
) -> io::Result<()> {
    /// No git holds a lock on a ref for this long.
    const LONG: Duration = Duration::from_secs(5);
    let look = |lock: &Path| {
        if_exists(lock.metadata().and_then(|found| Ok((found.modified()?, found.len()))))
    };
    let mut suspects = Vec::new();
    for lock in locks {
        if let Some((taken_at, size)) = look(&lock)?
            && taken_at.duration_since(noted_at).is_ok_and(|delay| delay < LONG)
        {
            suspects.push((lock, taken_at, size));
        }
    }
    let ages = suspects.iter().map(|(_, taken_at, _)| taken_at.elapsed().unwrap_or_default());
    thread::sleep(LONG.saturating_sub(ages.min().unwrap_or(LONG)));
    for (lock, taken_at, size) in suspects {
        if look(&lock)? == Some((taken_at, size)) {
            if_exists(fs::remove_file(lock))?;
        }
    }
    Ok(())
}
