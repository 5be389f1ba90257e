//! Commits as one file: for another host's copy of the repository, or to be put back later.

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
        self.write_bundle(refs, &known, file)?;
        let fits = file.metadata()?.len() <= most_bytes as u64;
        ensure!(
            fits || std::fs::remove_file(file).is_err(),
            "its commits come to over {} MiB, so they stay on this host",
            most_bytes >> 20
        );
        Ok(())
    }

    /// `known` are the arguments by which `git rev-list` leaves out what the reader will have.
    pub fn write_bundle(&self, refs: &[String], known: &[&str], file: &Path) -> Result<()> {
        let mut create = self.command(["bundle", "create", "--quiet"]);
        stdout(create.arg(file).args(refs).args(known).output()?).map(drop)
    }

    /// Whether git says that the bundle was built on commits which this repository does not have.
    pub fn lacks_base_of(&self, file: &Path) -> bool {
        let answer = self.command(["bundle", "verify", "--quiet"]).arg(file).output();
        answer.is_ok_and(|answer| answer.status.code() == Some(1))
    }

    /// Lets this value and its clones see the bundle's commits. The repository itself is not changed.
    /// Returns the refs that the bundle names, each with its commit.
    pub fn read_bundle(&self, file: &Path) -> Result<Vec<(String, String)>> {
        let listing = stdout(self.command(["bundle", "list-heads"]).arg(file).output()?)?;
        let lines = listing.lines().filter_map(|line| line.split_once(' '));
        let refs = Vec::from_iter(lines.map(|(commit, name)| (name.to_owned(), commit.to_owned())));
        if refs.iter().any(|(_, commit)| self.commit(commit).is_none()) {
            let mut read = self.writing()?.command(["bundle", "unbundle"]);
            stdout(read.arg(file).output()?).with_context(|| {
                format!(
                    "{} lacks the commits that the task was built on; fetch there",
                    self.dir.display()
                )
            })?;
        }
        Ok(refs)
    }

    /// Adds the bundle's commits to the repository, under the refs of kb's that held them. It moves no branch.
    pub fn unbundle(&self, file: &Path) -> Result<()> {
        let refs = self.read_bundle(file)?;
        // Other runs may bring the same commits.
        let _lock = self.lock()?;
        for (name, commit) in refs {
            let is_ours = name.starts_with("refs/kb/") && name.ends_with(&format!("/{commit}"));
            ensure!(is_ours, "the task's bundle names {name:?}, which is no ref of kb's");
            self.keep(&name, &commit)?;
        }
        Ok(())
    }
}
