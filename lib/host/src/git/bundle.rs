//! A worktree's commits as one file, which another host's copy of the repository can take in.

use super::{Git, Snapshot, Worktree};
use anyhow::{Context, Result, ensure};
use kb_board::{RunId, bounds};
use serde::{Deserialize, Serialize};
use std::path::Path;

/// Where an attempt on another host left the task.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RemoteAttempt {
    pub run: RunId,
    pub base: String,
    pub head: String,
    /// The commit of its uncommitted work.
    pub draft: Option<String>,
}

impl Worktree {
    /// Leaves out what other copies have too: all that was fetched or, with no remote, HEAD.
    pub fn bundle(&self, snapshot: &Snapshot, file: &Path) -> Result<()> {
        let repo = Git::repository(&self.repo)?;
        let has_remote = !repo.run(["for-each-ref", "--count=1", "refs/remotes"])?.is_empty();
        let mut range = vec![format!("refs/heads/{}", self.branch)];
        range.extend(
            snapshot.commit.iter().map(|commit| format!("refs/kb/salvage/{}/{commit}", self.task)),
        );
        range.extend(["--not", if has_remote { "--remotes" } else { "HEAD" }].map(Into::into));
        if super::stdout(repo.command(["rev-list", "-1"]).args(&range).arg("--").output()?)?
            .is_empty()
        {
            return Ok(());
        }
        super::stdout(
            repo.command(["bundle", "create", "--quiet"]).arg(file).args(&range).output()?,
        )?;
        let fits = file.metadata()?.len() <= bounds::BUNDLE as u64;
        ensure!(
            fits || std::fs::remove_file(file).is_err(),
            "its commits come to over 32 MiB, so they stay on this host"
        );
        Ok(())
    }
}

impl Git {
    /// Moves no branch. The commits are held under `refs/kb/carried/`.
    pub fn unbundle(&self, file: &Path) -> Result<()> {
        let listing = super::stdout(self.command(["bundle", "unbundle"]).arg(file).output()?);
        let listing = listing.with_context(|| {
            format!("{} is behind the other host's copy; fetch there", self.dir.display())
        })?;
        for commit in listing.lines().filter_map(|line| line.split(' ').next()) {
            self.keep(commit)?;
        }
        Ok(())
    }

    pub(super) fn keep(&self, commit: &str) -> Result<()> {
        let _lock = self.lock()?;
        self.run(["update-ref", &format!("refs/kb/carried/{commit}"), commit]).map(drop)
    }
}
