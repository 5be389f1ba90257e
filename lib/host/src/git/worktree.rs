//! What is particular to a `worktree:`, which shares its repository with the user.

use super::command::stdout;
use super::{Branch, Git};
use anyhow::{Context, Result, ensure};
use std::path::Path;

impl Git {
    /// Adds a worktree with no files. `git worktree add` reads the other worktrees'
    /// records while they may be half written, so only one runs in a repository at a time.
    pub(super) fn add_worktree(&self, path: &Path, branch: &Branch, start: &str) -> Result<()> {
        let _lock = self.lock()?;
        self.forget_worktree(path)?;
        branch.check_free()?;
        let name = branch.full_name();
        let tip = branch.tip();
        if tip.as_deref() != Some(start) {
            if let Some(tip) = &tip {
                self.keep_carried(tip)?;
            }
            _ = std::fs::remove_file(self.common_dir()?.join(format!("{name}.lock")));
            branch
                .set(start, tip.as_deref(), "kb: start of the task")
                .with_context(|| format!("cannot make the branch {}", branch.name))?;
        }
        let mut add = self.command(["worktree", "add", "--quiet", "--no-checkout", "--"]);
        stdout(add.arg(path).arg(branch.name).output()?).map(drop)
    }

    /// The worktree at `path`, unless a worker has removed or replaced its link to this repository.
    pub(super) fn linked_worktree(&self, path: &Path) -> Option<Git> {
        let worktree = Git::workspace(path);
        let is_linked =
            path.join(".git").is_file() && worktree.common_dir().ok()? == self.common_dir().ok()?;
        is_linked.then_some(worktree)
    }

    /// Drops git's record of a worktree whose directory is gone. `git worktree
    /// prune` would drop the user's too.
    pub(super) fn forget_worktree(&self, path: &Path) -> Result<()> {
        ensure!(path.symlink_metadata().is_err(), "{} is still there", path.display());
        // This fails if there is no such record, which is as good.
        self.command(["worktree", "remove", "--force", "--force", "--"]).arg(path).output()?;
        Ok(())
    }
}
