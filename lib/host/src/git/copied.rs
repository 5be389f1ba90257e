//! A profile's `copy`: ignored files of the user's checkout that a new workspace needs.

use super::{Git, Record, clone};
use anyhow::{Context, Result, ensure};
use kb_git::command::copy;
use std::path::{Path, PathBuf};

/// A path that the repository's checkout lacks, or that git has put here already, is passed over.
pub fn copy_in(workspace: &Path, paths: &[PathBuf], known: &mut Record) -> Result<()> {
    for path in paths {
        let (from, to) = (known.repo.join(path), workspace.join(path));
        if from.symlink_metadata().is_err() || to.symlink_metadata().is_ok() {
            continue;
        }
        ensure!(
            to.ancestors().all(|above| !above.starts_with(workspace) || !above.is_symlink()),
            "cannot copy {}: it would land behind a symbolic link",
            path.display()
        );
        // A link would lead the worker to the user's own files, or to nothing.
        let from = from.canonicalize().unwrap_or(from);
        std::fs::create_dir_all(to.parent().unwrap_or(&to))?;
        copy(&Git::at(workspace), &from, &to)
            .with_context(|| format!("cannot copy {}", path.display()))?;
        crate::virtualenvs::relocate(&to, &known.repo, workspace)?;
        if !known.copied.contains(path) {
            known.copied.push(path.clone());
        }
    }
    clone::ignore_copies(&clone::git_dir(workspace)?, known)
}
