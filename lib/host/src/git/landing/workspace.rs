//! The clone in which a merge queue's checks run.
//!
//! Its ignored files stay from one check to the next, so builds are quick. It
//! holds nobody's work, so at any doubt it is made again.

use super::Landing;
use crate::git::{Git, Record, clone, copied, record, submodules};
use crate::{if_exists, setup_mark};
use anyhow::{Context, Result};
use kb_board::text;
use std::fs;

pub struct Workspace<'a> {
    pub landing: &'a Landing,
    pub repo: &'a Git,
}

impl Workspace<'_> {
    /// Leaves it on the target's branch at `commit`, with no other file that git would notice.
    pub fn show(&self, commit: &str) -> Result<()> {
        let path = &self.landing.workspace;
        self.repo.update_ref(&holder(path), commit, &[])?;
        if self.landing.batch.is_second_look {
            setup_mark::remove(path)?;
        }
        match record(path).read()? {
            // The record's time tells `kb gc` when the workspace was last used.
            Some(known) if self.update(commit, &known).is_ok() => record(path).write(&known),
            _ => self.make(commit),
        }
    }

    fn make(&self, commit: &str) -> Result<()> {
        let Landing { workspace: path, batch, copy, .. } = self.landing;
        record(path).remove()?;
        setup_mark::remove(path)?;
        if_exists(fs::remove_dir_all(path))?;
        let mut known = Record {
            repo: batch.repo.clone(),
            is_clone: true,
            branch: batch.target.branch.clone(),
            borrowed: vec![holder(path)],
            confined_to: self.landing.is_sandboxed.then(|| self.repo.stores()).transpose()?,
            ..Record::default()
        };
        let own = clone::init(self.repo, path, &known)?;
        clone::share(self.repo, &own, &known)?;
        self.update(commit, &known)?;
        copied::copy_in(path, copy, &mut known)?;
        record(path).write_synced(&known)
    }

    fn update(&self, commit: &str, known: &Record) -> Result<()> {
        let path = &self.landing.workspace;
        let own = clone::open(path, known).context("it is no clone of ours")?;
        clone::git_dir(path)?.remove("index.lock")?;
        clone::replace_refs(self.repo, &own, &self.landing.batch.target.branch, commit)?;
        own.run(["read-tree", "--reset", "-u", commit])?;
        own.run(["clean", "-ffdq"])?;
        submodules::check_out(self.repo, &own)
    }
}

/// The ref that keeps what the workspace shows from `git gc`.
fn holder(workspace: &std::path::Path) -> String {
    format!("refs/kb/landing/{}", text::digest(&workspace))
}
