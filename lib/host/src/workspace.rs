//! From a workspace's name to a directory.
//!
//! Paths are made absolute, with links resolved, when they are given. So a tick
//! may run from anywhere, and two spellings of one `dir:` are one directory.

use crate::home::{is_newly_made, private_dir};
use crate::{Home, if_exists};
use anyhow::{Context, Result};
use kb_board::{TaskId, Workspace, invalid};
use std::fs;
use std::hash::Hasher;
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
        Workspace::Worktree(path) => Workspace::Worktree(absolute(&path)?),
    })
}

/// A config is read from many directories, so a relative path has no meaning in it.
pub(crate) fn from_config(workspace: Workspace) -> kb_board::Result<Workspace> {
    match &workspace {
        Workspace::Dir(path) | Workspace::Worktree(path)
            if path.is_relative() && !path.starts_with("~") =>
        {
            Err(invalid!("`workspace`: {workspace} is relative; start the path with / or ~/"))
        }
        _ => anchored(workspace),
    }
}

impl Home {
    pub fn workspace(&self, task: TaskId, workspace: &Workspace) -> PathBuf {
        match workspace {
            Workspace::Scratch => self.scratch(task),
            Workspace::Dir(path) => path.clone(),
            Workspace::Worktree(_) => self.worktree(task),
        }
    }

    /// Does what is quick: makes a scratch directory, or checks a `dir:`. A
    /// worktree is slow, and is left to the supervisor.
    pub fn prepare(&self, task: TaskId, workspace: &Workspace) -> Result<PathBuf> {
        let path = self.workspace(task, workspace);
        match workspace {
            Workspace::Scratch => {
                private_dir(path.parent().unwrap_or(&path))?;
                if is_newly_made(fs::create_dir(&path))
                    .with_context(|| format!("cannot make {}", path.display()))?
                {
                    forget_setup(&path)?;
                }
            }
            Workspace::Dir(_) if !path.is_dir() => {
                return Err(invalid!(
                    "the workspace {} is not a directory; make it, or edit the task",
                    path.display()
                )
                .into());
            }
            Workspace::Dir(_) | Workspace::Worktree(_) => {}
        }
        Ok(path)
    }

    /// The file that says that `setup` has run. It lies outside the workspace,
    /// where it would show up in the user's directory or in git.
    pub fn setup_mark(&self, task: TaskId, workspace: &Workspace, profile: &str) -> PathBuf {
        let Workspace::Dir(path) = workspace else {
            return setup_mark(&self.workspace(task, workspace));
        };
        let mut hash = fnv::FnvHasher::default();
        hash.write(format!("{profile}\0{}", path.display()).as_bytes());
        self.path().join(format!("workspaces/dir-{:016x}.setup", hash.finish()))
    }
}

pub fn setup_mark(workspace: &Path) -> PathBuf {
    workspace.with_extension("setup")
}

/// For a workspace that is made anew.
pub(crate) fn forget_setup(workspace: &Path) -> std::io::Result<()> {
    if_exists(fs::remove_file(setup_mark(workspace))).map(drop)
}
