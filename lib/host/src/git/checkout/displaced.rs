//! Files that no commit holds, such as ignored ones, which stand where a new file is to go.

use super::Checkout;
use crate::Beneath;
use crate::git::Git;
use anyhow::Result;
use std::path::{Path, PathBuf};

impl Checkout {
    /// Where this run's checkout puts them.
    pub(super) fn displaced(&self) -> PathBuf {
        self.path.with_extension(format!("kept-run-{}", self.run.unwrap_or_default()))
    }

    /// Git would overwrite an ignored file on its way from the tree `from` to `to`.
    pub(super) fn make_way(&self, repo: &Git, from: &str, to: &str) -> Result<()> {
        let differences = repo.differences(from, to)?;
        let is_tracked = |path: &Path| differences.get(path).is_some_and(|one| one.old.is_some());
        let new = differences.iter().filter(|(_, one)| one.old.is_none());
        for (path, _) in new {
            // From the top down, so that no link is followed.
            let mut way: Vec<_> = path.ancestors().collect();
            way.pop();
            let is_no_folder = |step: &&Path| {
                !self.path.join(step).symlink_metadata().is_ok_and(|found| found.is_dir())
            };
            let found = way.into_iter().rev().find(is_no_folder).unwrap_or(path);
            let files = walkdir::WalkDir::new(self.path.join(found)).follow_root_links(false);
            for file in files.into_iter().flatten().filter(|file| !file.file_type().is_dir()) {
                let name = file.path().strip_prefix(&self.path)?;
                let is_submodule =
                    differences[path].new.as_ref().is_some_and(|new| new.is_submodule());
                if !is_tracked(name) && !is_submodule {
                    crate::private_dir(&self.displaced())?;
                    Beneath::top(&self.path)?.move_out(name, &Beneath::top(&self.displaced())?)?;
                }
            }
        }
        Ok(())
    }
}
