//! The branches that a user is in the middle of rebasing.
//!
//! A rebase leaves HEAD detached, so git does not list its branch as checked out. But it fails at
//! its end if the branch has moved or gone.

use crate::if_exists;
use anyhow::Result;
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

/// Each such branch, with the file that names it until the rebase is over.
pub(super) fn under_way(common_dir: &Path) -> Result<BTreeMap<String, PathBuf>> {
    let linked =
        if_exists(fs::read_dir(common_dir.join("worktrees")))?.into_iter().flatten().flatten();
    let git_dirs = linked.map(|entry| entry.path()).chain([common_dir.to_owned()]);
    let files = git_dirs.flat_map(|dir| {
        ["rebase-merge/head-name", "rebase-apply/head-name"].map(|name| dir.join(name))
    });
    let read = |file: PathBuf| {
        let name = fs::read_to_string(&file).ok()?;
        Some((name.trim().strip_prefix("refs/heads/")?.to_owned(), file))
    };
    Ok(files.filter_map(read).collect())
}
