//! Commits as one file, which another host's copy of the repository can take in.

use crate::Git;
use crate::command::stdout;
use anyhow::{Context, Result, ensure};
use std::path::Path;

impl Git {
    /// Leaves out what other copies have too: all that was fetched or, with no remote, HEAD.
    pub fn bundle(&self, refs: &[String], file: &Path, most_bytes: usize) -> Result<()> {
        let has_remote = !self.run(["for-each-ref", "--count=1", "refs/remotes"])?.is_empty();
        let known = ["--not", if has_remote { "--remotes" } else { "HEAD" }];
        let newest = self.command(["rev-list", "-1"]).args(refs).args(known).arg("--").output()?;
        if stdout(newest)?.is_empty() {
            return Ok(());
        }
        let mut create = self.command(["bundle", "create", "--quiet"]);
        stdout(create.arg(file).args(refs).args(known).output()?)?;
        let fits = file.metadata()?.len() <= most_bytes as u64;
        ensure!(
            fits || std::fs::remove_file(file).is_err(),
            "its commits come to over {} MiB, so they stay on this host",
            most_bytes >> 20
        );
        Ok(())
    }

    /// Moves no branch. The commits are held under `refs/kb/carried/`.
    pub fn unbundle(&self, file: &Path) -> Result<()> {
        let listing = stdout(self.writing()?.command(["bundle", "unbundle"]).arg(file).output()?);
        let listing = listing.with_context(|| {
            format!("{} is behind the other host's copy; fetch there", self.dir.display())
        })?;
        let _lock = self.lock()?;
        let mut commits = listing.lines().filter_map(|line| line.split(' ').next());
        commits.try_for_each(|commit| self.keep_carried(commit))
    }

    /// The caller holds the repository's lock, since others may carry the same commit.
    fn keep_carried(&self, commit: &str) -> Result<()> {
        self.keep(&format!("refs/kb/carried/{commit}"), commit)
    }
}
