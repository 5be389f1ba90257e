//! The file beside a workspace that says that `setup` has succeeded in it.

use crate::files::if_exists;
use std::fs;
use std::path::{Path, PathBuf};

pub fn of(workspace: &Path) -> PathBuf {
    workspace.with_extension("setup")
}

/// For a workspace that is made anew.
pub(crate) fn remove(workspace: &Path) -> std::io::Result<()> {
    if_exists(fs::remove_file(of(workspace))).map(drop)
}
