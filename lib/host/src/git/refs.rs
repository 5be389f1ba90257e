//! Setting a ref in the user's repository. Each change is on disk when it returns.

use super::command::checked;
use super::{Git, locks};
use crate::{JsonFile, if_exists, linux};
use anyhow::Result;
use serde::{Deserialize, Serialize};
use std::fs;
use std::path::Path;
use std::process::Output;

/// In the repository's git directory, while kb moves a branch.
const MOVING: &str = "kb-moving";

#[derive(Serialize, Deserialize)]
struct Move {
    branch: String,
    to: String,
}

impl Git {
    /// For a ref below `refs/kb/`. Nobody else sets those, so a lock that outlasts git's wait is stale.
    pub(super) fn set_own_ref(&self, name: &str, commit: &str) -> Result<()> {
        if self.run(["update-ref", name, commit]).is_err() {
            _ = fs::remove_file(self.common_dir()?.join(format!("{name}.lock")));
            self.run(["update-ref", name, commit])?;
        }
        self.sync_ref(name)
    }

    /// Moves a branch from `from`, or makes it. The caller holds [`Git::lock`].
    pub(super) fn move_branch(
        &self,
        branch: &str,
        from: Option<&str>,
        to: &str,
        why: &str,
    ) -> Result<()> {
        let mut output = self.try_move(branch, from, to, why)?;
        if output.status.code().is_none() && self.branch_tip(branch).as_deref() != Some(to) {
            // Git was killed, and its lock is gone by now.
            output = self.try_move(branch, from, to, why)?;
        }
        if self.branch_tip(branch).as_deref() != Some(to) {
            checked(output)?;
        }
        self.sync_ref(&format!("refs/heads/{branch}"))
    }

    fn try_move(&self, branch: &str, from: Option<&str>, to: &str, why: &str) -> Result<Output> {
        self.clear_last_move()?;
        let top = self.common_dir()?;
        let folder = top.join(MOVING);
        fs::create_dir(&folder)?;
        JsonFile::at(folder.join("move.json"))
            .write_synced(&Move { branch: branch.into(), to: to.into() })?;
        // Git also locks a HEAD that is on the branch, and nothing would tell that lock from the
        // user's. So it runs in a git directory of its own, whose HEAD is elsewhere.
        fs::write(folder.join("commondir"), "..\n")?;
        fs::write(folder.join("HEAD"), "ref: refs/kb/none\n")?;
        let name = format!("refs/heads/{branch}");
        let update = ["update-ref", "--no-deref", "--create-reflog", "-m", why, &name, to];
        let mut command = self.with_variables([("GIT_DIR", &folder)]).command(update);
        let output = command.arg(from.unwrap_or_default()).output()?;
        self.clear_last_move().map(|()| output)
    }

    /// Removes what a move has left if its git was killed. The caller holds [`Git::lock`].
    pub(super) fn clear_last_move(&self) -> Result<()> {
        let top = self.common_dir()?;
        let folder = top.join(MOVING);
        let file = JsonFile::at(folder.join("move.json"));
        if let Some(Move { branch, to }) = file.read()? {
            let lock = top.join(format!("refs/heads/{branch}.lock"));
            locks::remove_if_marked(&lock, &format!("{to}\n"))?;
            // A power cut in the middle of the move may have left the lock empty.
            if predates_boot(file.path()) && predates_boot(&lock) {
                locks::remove_if_marked(&lock, "")?;
            }
        }
        Ok(if_exists(fs::remove_dir_all(folder)).map(drop)?)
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

fn predates_boot(file: &Path) -> bool {
    file.metadata().and_then(|found| found.modified()).is_ok_and(|at| at < linux::booted_at())
}
