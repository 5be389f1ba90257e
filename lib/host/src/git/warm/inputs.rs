//! Which of a project's files `setup` reads, and so when it must run again.
//!
//! The kernel tells: a file's time of access is set back before `setup`, and moves on if it is read.

use anyhow::Result;
use kb_git::{Difference, Git};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::fs::{File, FileTimes};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

#[derive(Default, Clone, Serialize, Deserialize)]
pub struct Inputs {
    /// The files that it has read, and the folders that it has listed.
    read: BTreeSet<String>,
    /// The disk keeps no times of access, so it may have read anything.
    is_unknown: bool,
    has_run: bool,
}

impl Inputs {
    /// Adds what `setup` reads of the checkout's tracked files.
    pub fn watch<T>(&mut self, own: &Git, setup: impl FnOnce() -> Result<T>) -> Result<T> {
        let files = own.paths(["ls-files", "-z"])?;
        let places = BTreeSet::from_iter(files.iter().flat_map(|file| file.ancestors()));
        let control = own.dir.join(".git/HEAD");
        places.iter().map(|place| own.dir.join(place)).chain([control.clone()]).for_each(set_back);
        std::fs::read(&control)?;
        self.is_unknown |= !was_read(&control);
        self.has_run = true;
        let result = setup();
        let read = places.into_iter().filter(|place| was_read(&own.dir.join(place)));
        self.read.extend(read.map(|place| place.to_string_lossy().into_owned()));
        result
    }

    pub fn has_run(&self) -> bool {
        self.has_run
    }

    /// `existed` says whether a folder was there when `setup` ran.
    pub fn are_changed_by(
        &self,
        path: &Path,
        difference: &Difference,
        existed: impl Fn(&Path) -> bool,
    ) -> bool {
        let has = |place: &Path| self.read.contains(&*place.to_string_lossy());
        let is_listed = || path.ancestors().skip(1).find(|folder| existed(folder)).is_some_and(has);
        self.is_unknown
            || has(path)
            || kb_ecosystems::is_read_by_installers(&path.to_string_lossy())
            || (difference.old.is_none() && is_listed())
    }
}

/// A symbolic link is left as it is, and so counts as read.
fn set_back(path: PathBuf) {
    if !path.is_symlink() {
        _ = File::open(path)
            .and_then(|file| file.set_times(FileTimes::new().set_accessed(SystemTime::UNIX_EPOCH)));
    }
}

fn was_read(path: &Path) -> bool {
    !path
        .symlink_metadata()
        .and_then(|found| found.accessed())
        .is_ok_and(|time| time == SystemTime::UNIX_EPOCH)
}
