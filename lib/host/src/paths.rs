//! Paths that users give.
//!
//! They are made absolute, with links resolved, when they are given. So a tick
//! may run from anywhere, and two spellings of one `dir:` are one directory.

use kb_board::{Workspace, invalid};
use std::path::{Path, PathBuf};

/// Expands `~` and resolves links as far as the path exists.
pub fn absolute(given: &Path) -> kb_board::Result<PathBuf> {
    let path = match (given.strip_prefix("~"), dirs::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => given.into(),
    };
    let path = std::path::absolute(path).map_err(|why| invalid!("cannot find {given:?}: {why}"))?;
    let resolve =
        |known: &Path| Some(known.canonicalize().ok()?.join(path.strip_prefix(known).ok()?));
    let path: PathBuf =
        path.ancestors().find_map(resolve).as_ref().unwrap_or(&path).components().collect();
    match path.to_str() {
        Some(_) => Ok(path),
        None => Err(invalid!("{path:?} is not UTF-8, which a path on a board must be")),
    }
}

/// Fixes a workspace given relative to the current directory.
pub fn anchored(workspace: Workspace) -> kb_board::Result<Workspace> {
    Ok(match workspace {
        Workspace::Scratch => Workspace::Scratch,
        Workspace::Dir(path) => Workspace::Dir(absolute(&path)?),
        Workspace::Clone(path) => Workspace::Clone(absolute(&path)?),
    })
}

/// A config is read from many directories, so a relative path has no meaning in it.
pub(crate) fn from_config(workspace: Workspace) -> kb_board::Result<Workspace> {
    match workspace.path() {
        Some(path) if path.is_relative() && !path.starts_with("~") => {
            Err(invalid!("`workspace`: {workspace} is relative; start the path with / or ~/"))
        }
        _ => anchored(workspace),
    }
}
