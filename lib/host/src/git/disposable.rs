//! A clone that only shows a commit, as to a check or a reviewer. It holds nobody's work.

use super::{Git, Record, clone, copied, record, submodules};
use crate::{remove_whole, setup_mark};
use anyhow::Result;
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
    /// Makes it anew, on its branch at `commit`. Returns its own git.
    pub fn make(&self, commit: &str) -> Result<Git> {
        let Self { repo, path, .. } = *self;
        let holder = format!("refs/kb/shown/{}", text::digest(&path));
        repo.keep(&holder, commit)?;
        if self.is_sandboxed {
            repo.fetch_files_of(commit)?;
        }
        record(path).remove()?;
        setup_mark::remove(path)?;
        remove_whole(path)?;
        let mut known = Record {
            repo: repo.dir.clone(),
            branch: self.branch.into(),
            borrowed: vec![holder],
            confined_to: self.is_sandboxed.then(|| repo.stores()).transpose()?,
            ..Record::default()
        };
        let own = clone::init(repo, path, &known)?;
        clone::share(repo, &own, &known)?;
        clone::replace_refs(repo, &own, self.branch, commit)?;
        own.write_files(commit)?;
        submodules::check_out(repo, &own)?;
        copied::copy_in(path, self.copy, &mut known)?;
        record(path).write_synced(&known)?;
        Ok(own)
    }
}
