//! From a workspace's name to a directory.

use crate::files::{is_newly_made, private_dir};
use crate::{Home, setup_mark};
use anyhow::{Context, Result};
use kb_board::{TaskId, Workspace, invalid};
use std::fs;
use std::hash::Hasher;
use std::path::PathBuf;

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
                    setup_mark::remove(&path)?;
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
            return setup_mark::of(&self.workspace(task, workspace));
        };
        let mut hash = fnv::FnvHasher::default();
        hash.write(format!("{profile}\0{}", path.display()).as_bytes());
        self.path().join(format!("workspaces/dir-{:016x}.setup", hash.finish()))
    }
}
