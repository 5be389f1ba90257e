//! What is particular to a `worktree:`, which shares its repository with the user.

use super::command::stdout;
use super::{Branch, Git};
use crate::read_if_exists;
use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};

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
            // The task's last worker is gone, and may have been killed in the middle of a commit.
            _ = std::fs::remove_file(self.common_dir()?.join(format!("{name}.lock")));
            branch
                .set(start, tip.as_deref(), "kb: start of the task")
                .with_context(|| format!("cannot make the branch {}", branch.name))?;
        }
        let mut add = self.command(["worktree", "add", "--quiet", "--no-checkout", "--"]);
        stdout(add.arg(path).arg(branch.name).output()?).map(drop)
    }

    /// The worktree at `path`, unless a worker has removed or replaced its link to this repository.
    /// A copy has none of its own: it would share the original's index and HEAD.
    pub(super) fn linked_worktree(&self, path: &Path) -> Option<Git> {
        let worktree = Git::workspace(path);
        let is_linked = path.join(".git").is_file()
            && original_of(path).is_none()
            && worktree.common_dir().ok()? == self.common_dir().ok()?;
        if is_linked && known_as(path).is_some_and(|known| !known.exists()) {
            // The board has been moved, and `git worktree prune` would take it for gone.
            _ = self.command(["worktree", "repair"]).arg(path).output();
        }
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

/// Where the repository has on record the worktree that `path` is linked to.
fn known_as(path: &Path) -> Option<PathBuf> {
    let read = |file: PathBuf| {
        Some(String::from_utf8(read_if_exists(&file).ok()??).ok()?.trim_end().to_owned())
    };
    let link = Some(path.join(".git")).filter(|link| link.is_file())?;
    let git_dir = path.join(read(link)?.strip_prefix("gitdir: ")?);
    Some(git_dir.join(read(git_dir.join("gitdir"))?).parent()?.into())
}

/// The worktree that the one at `path` is a copy of, as after `cp -a` of a board.
pub fn original_of(path: &Path) -> Option<PathBuf> {
    let known = known_as(path)?.canonicalize().ok()?;
    let is_copy = known.file_name() == path.file_name() && known != path.canonicalize().ok()?;
    is_copy.then_some(known)
}
