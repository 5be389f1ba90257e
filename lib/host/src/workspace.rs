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
            Workspace::Clone(_) => self.worktree(task),
        }
    }

    /// Does what is quick: makes a scratch directory, or checks a `dir:`. A
    /// checkout is slow, and is left to the supervisor.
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
            Workspace::Dir(_) | Workspace::Clone(_) => {}
        }
        Ok(path)
    }

    /// Whoever deletes a task's files holds this first, and only then makes sure that the task is finished.
    pub fn lock_for_deleting(&self, task: TaskId) -> Result<tempfile::NamedTempFile> {
        let path = self.deletion_lock(task);
        let file = fs::File::create(&path)?;
        file.lock()?;
        Ok(tempfile::NamedTempFile::from_parts(file, tempfile::TempPath::try_from_path(path)?))
    }

    /// For a task that was reopened just as its files were being deleted.
    pub fn await_deletion(&self, task: TaskId) -> Result<()> {
        let file = crate::if_exists(fs::File::open(self.deletion_lock(task)))?;
        Ok(file.map_or(Ok(()), |file| file.lock_shared())?)
    }

    fn deletion_lock(&self, task: TaskId) -> PathBuf {
        self.path().join(format!("deleting-{task}"))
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
