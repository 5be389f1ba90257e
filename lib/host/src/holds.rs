//! A hold keeps a repository's tasks from starting on this host, since its check cannot run on the target.
//!
//! Its name is a digest of the settings, so a change of those ends it at once.

use crate::{Home, JsonFile, private_dir};
use anyhow::Result;
use std::fs;
use std::path::PathBuf;
use std::time::Duration;

/// After so long a tick tries again, since a registry may only have been down.
pub const LONGEST_HOLD: Duration = Duration::from_secs(10 * 60);

impl Home {
    fn holds(&self) -> PathBuf {
        self.path().join("holds")
    }

    fn hold_file(&self, name: &str) -> JsonFile<String> {
        JsonFile::at(self.holds().join(name))
    }

    pub fn reason_for_hold(&self, name: &str) -> Option<String> {
        self.hold_file(name).read().ok()?
    }

    pub fn put_hold(&self, name: &str, reason: &String) -> Result<()> {
        private_dir(&self.holds())?;
        self.hold_file(name).write(reason)
    }

    /// Says whether there was any that had lasted so long.
    pub fn lift_holds(&self, age: Duration) -> bool {
        let is_old = |hold: &fs::DirEntry| {
            let made = hold.metadata().and_then(|found| found.modified());
            made.is_ok_and(|made| made.elapsed().unwrap_or(Duration::MAX) >= age)
        };
        let old = fs::read_dir(self.holds()).into_iter().flatten().flatten().filter(is_old);
        old.filter(|hold| fs::remove_file(hold.path()).is_ok()).count() > 0
    }
}
