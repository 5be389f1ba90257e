//! Setting a ref of kb's own. Each change is on disk when it returns.

use crate::Git;
use anyhow::Result;
use std::fs;
use std::path::Path;

impl Git {
    /// For a ref below `refs/kb/`. Nobody else sets those, so a lock that outlasts git's wait is stale.
    pub(crate) fn set_own_ref(&self, name: &str, commit: &str) -> Result<()> {
        if self.run(["update-ref", name, commit]).is_err() {
            _ = fs::remove_file(self.common_dir()?.join(format!("{name}.lock")));
            self.run(["update-ref", name, commit])?;
        }
        self.sync_ref(name)
    }

    /// Git syncs a ref's new file, but not its renaming, which a power cut could still undo.
    pub fn sync_ref(&self, name: &str) -> Result<()> {
        let top = self.common_dir()?;
        let folders = Path::new(name).ancestors().skip(1).chain([Path::new("reftable")]);
        for folder in folders.filter_map(|folder| fs::File::open(top.join(folder)).ok()) {
            folder.sync_all()?;
        }
        Ok(())
    }
}
