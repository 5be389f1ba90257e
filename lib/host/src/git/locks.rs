//! The one rule for a lock that a killed git has left: kb removes it only if it cannot be the user's.
//!
//! That holds for a lock in a place that only kb and its finished workers use, and for one that has
//! a mark which kb is known to have put there. Any other stays, and git's error names it.

use crate::{Beneath, if_exists};
use std::path::Path;
use std::{fs, io};

/// Removes the locks of a clone in which nothing is running.
pub fn clear_in_clone(git_dir: &Beneath, branch: &str) {
    let own =
        ["index", "HEAD", "ORIG_HEAD", "config", "packed-refs", &format!("refs/heads/{branch}")];
    own.iter().for_each(|name| _ = git_dir.remove(&format!("{name}.lock")));
}

/// For a lock in the user's repository that kb was about to fill with `mark` when it was cut off.
pub fn remove_if_marked(lock: &Path, mark: &str) -> io::Result<()> {
    if fs::read(lock).is_ok_and(|content| content == mark.as_bytes()) {
        if_exists(fs::remove_file(lock))?;
    }
    Ok(())
}
