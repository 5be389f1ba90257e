//! A clone that only shows a commit, as to a merge queue's check.
//!
//! Its ignored files stay from one commit to the next, so builds are quick. It
//! holds nobody's work, so at any doubt it is made again.

use super::{Git, Record, clone, copied, record, submodules};
use crate::{remove_whole, setup_mark};
use anyhow::{Context, Result};
use kb_board::text;
use std::path::{Path, PathBuf};

pub struct Disposable<'a> {
    pub repo: &'a Git,
    pub path: &'a Path,
    pub branch: &'a str,
    /// The profile's `copy`.
    pub copy: &'a [PathBuf],
    pub is_sandboxed: bool,
}

impl Disposable<'_> {
    /// Leaves it on its branch at `commit`, with no other file that git would notice.
    pub fn show(&self, commit: &str) -> Result<()> {
        self.repo.keep(&holder(self.path), commit)?;
        match record(self.path).read()? {
            // The record's time tells `kb gc` when the workspace was last used.
            Some(known) if self.update(commit, &known).is_ok() => record(self.path).write(&known),
            _ => self.make(commit),
        }
    }

    fn make(&self, commit: &str) -> Result<()> {
        let Self { repo, path, .. } = *self;
        record(path).remove()?;
        setup_mark::remove(path)?;
        remove_whole(path)?;
        let mut known = Record {
            repo: repo.dir.clone(),
            branch: self.branch.into(),
            borrowed: vec![holder(path)],
            confined_to: self.is_sandboxed.then(|| repo.stores()).transpose()?,
            ..Record::default()
        };
        let own = clone::init(repo, path, &known)?;
        clone::share(repo, &own, &known)?;
        self.update(commit, &known)?;
        copied::copy_in(path, self.copy, &mut known)?;
        record(path).write_synced(&known)
    }

    fn update(&self, commit: &str, known: &Record) -> Result<()> {
        let own = clone::open(self.path, known).context("it is no clone of ours")?;
        super::locks::clear_in_clone(&clone::git_dir(self.path)?, self.branch);
        clone::replace_refs(self.repo, &own, self.branch, commit)?;
        own.write_files(commit)?;
        own.run(["clean", "-ffdq"])?;
        submodules::check_out(self.repo, &own)
    }
}

/// The ref that keeps what the workspace shows from `git gc`.
fn holder(workspace: &Path) -> String {
    format!("refs/kb/landing/{}", text::digest(&workspace))
}
