//! The branches that a user is in the middle of rebasing.
//!
//! A rebase leaves HEAD detached, so git does not list its branch as checked out. But it fails at
//! its end if the branch has moved or gone.

use crate::if_exists;
use anyhow::Result;
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

/// Where git names the branch that it is rebasing, and those that `--update-refs` will move with it.
const FILES: [&str; 3] =
    ["rebase-merge/head-name", "rebase-apply/head-name", "rebase-merge/update-refs"];

/// Each such branch, with the file that names it until the rebase is over.
pub(super) fn under_way(common_dir: &Path) -> Result<BTreeMap<String, PathBuf>> {
    let linked =
        if_exists(fs::read_dir(common_dir.join("worktrees")))?.into_iter().flatten().flatten();
    let git_dirs = linked.map(|entry| entry.path()).chain([common_dir.to_owned()]);
    let mut branches = BTreeMap::new();
    for file in git_dirs.flat_map(|dir| FILES.map(|name| dir.join(name))) {
        let text = fs::read_to_string(&file).unwrap_or_default();
        for name in text.lines().filter_map(|line| line.strip_prefix("refs/heads/")) {
            branches.insert(name.to_owned(), file.clone());
        }
    }
    Ok(branches)
}
