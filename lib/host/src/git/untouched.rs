//! Knowing without git that a clone has nothing but what kb has saved.
//!
//! Any change to a file sets its time of change, which no program can choose. So kb notes a digest
//! of those times when it has saved a clone, and compares that before it deletes the clone.

use kb_board::time::Time;
use serde::{Deserialize, Serialize};
use std::hash::{Hash, Hasher};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Untouched {
    /// The commit that has all of its files.
    commit: String,
    digest: u64,
}

impl Untouched {
    /// `None` if a file has changed since kb began to read them, at `read_at`.
    pub(super) fn note(workspace: &Path, commit: &str, read_at: Time) -> Option<Self> {
        Some(Self { commit: commit.into(), digest: digest(workspace, read_at)? })
    }

    /// Whether the clone is as it was, with `commit` as its work.
    pub fn still_is(&self, workspace: &Path, commit: &str) -> bool {
        self.commit == commit && digest(workspace, Time(i64::MAX)) == Some(self.digest)
    }
}

/// `None` if a file outside `.git` has changed after `latest`, or if there is another repository inside.
fn digest(workspace: &Path, latest: Time) -> Option<u64> {
    let git_dir = workspace.join(".git");
    let mut sum = 0u64;
    for entry in walkdir::WalkDir::new(workspace).follow_root_links(false) {
        let entry = entry.ok()?;
        let found = entry.metadata().ok()?;
        let changed_at = Time(found.ctime() * 1000 + found.ctime_nsec() / 1_000_000);
        if !entry.path().starts_with(&git_dir)
            && (changed_at > latest || entry.file_name() == ".git")
        {
            return None;
        }
        let mut hash = fnv::FnvHasher::default();
        (found.ino(), found.len(), found.ctime(), found.ctime_nsec()).hash(&mut hash);
        sum = sum.wrapping_add(hash.finish());
    }
    Some(sum)
}
