//! What kb remembers of a git workspace that it made, in a file beside it.

use super::Git;
use super::confinement::Confinement;
use super::untouched::Untouched;
use crate::JsonFile;
use kb_board::{Change, Conflict, RunId};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Record {
    pub repo: PathBuf,
    /// It is still the linked worktree that an earlier release made.
    pub is_old_worktree: bool,
    pub branch: String,
    /// As in the task's work. kb alone sets them, and they always go with the files as they are.
    pub start: String,
    pub base: String,
    /// The branch that it was built on. What a worker merges from there is not its change.
    pub upstream: Option<String>,
    /// The latest run whose checkout was finished, and the commit that it started from.
    pub run: Option<RunId>,
    pub resumed_at: String,
    /// The machine's boot at that checkout.
    pub boot: Option<String>,
    /// The files are all there. Until then no worker has been in it.
    pub is_ready: bool,
    /// The latest run on another host that it was brought up to.
    pub carried: Option<RunId>,
    /// The latest commit on the task's branch that kb did not put there. All work descends from it.
    pub persons_commit: Option<String>,
    /// As in the task's work.
    pub taken_in: Option<Change>,
    /// Those that the worker has been left to settle.
    pub conflicts: Vec<Conflict>,
    /// What the workspace is being changed to. If that is cut off, the next checkout finishes it.
    pub(super) next: Option<Place>,
    /// For a run of the check alone: the change that kb has computed `resumed_at` from, with nothing added.
    pub computed_from: Option<Change>,
    /// What came from `copy`, and so never enters a commit.
    pub copied: Vec<PathBuf>,
    /// A digest of the base and the command with which `setup` was last due.
    pub(super) set_up_for: Option<String>,
    /// The tree that it had before a `setup` whose files are not noted yet.
    pub(super) before_setup: Option<String>,
    #[serde(default)]
    pub(super) by_setup: BTreeMap<String, Written>,
    pub max_snapshot: Option<u64>,
    /// How it stood when kb last put it on its branch, if all that it had was saved by then.
    pub untouched: Option<Untouched>,
    /// The refs in the repository that hold what a clone borrows.
    pub borrowed: Vec<String>,
    /// Set if a sandboxed worker may have been in it: the repository's stores of
    /// objects and its hooks, which are all that it, and kb's own git commands there, may read.
    pub confined_to: Option<Vec<PathBuf>>,
    /// The first workspace that [`Record::git`] was asked for, and the sandbox of its commands.
    #[serde(skip)]
    pub(super) sandbox: Arc<OnceLock<(PathBuf, Confinement)>>,
}

/// A file that `setup` has written or removed, and that git does not ignore.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Written {
    pub entry: Option<kb_git::Entry>,
    /// No worker had changed anything yet.
    pub is_from_base: bool,
}

/// What a workspace is to hold.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Place {
    pub start: String,
    pub base: String,
    pub head: String,
    /// The commit of its files, committed or not.
    pub files: String,
    pub conflicts: Vec<Conflict>,
    /// For new conflicts: the commit that has brought them, and their entries in the index.
    pub merging: Option<(String, Vec<u8>)>,
}

pub fn record(workspace: &Path) -> JsonFile<Record> {
    JsonFile::at(workspace.with_extension("json"))
}

/// `None` if there is no clone at `workspace` that a worker can have been in.
pub(super) fn usable_record(workspace: &Path) -> kb_board::Result<Option<Record>> {
    let is_usable = |known: &Record| known.is_ready && !known.is_old_worktree;
    Ok(record(workspace).read()?.filter(|known| is_usable(known) && workspace.exists()))
}

impl Record {
    /// For every git command in the workspace, since a worker can write the settings and hooks that git runs.
    pub(super) fn git(&self, workspace: &Path) -> Git {
        self.git_with_hooks(workspace).with(["core.hooksPath=/dev/null"])
    }

    pub(super) fn git_with_hooks(&self, workspace: &Path) -> Git {
        Git::workspace(workspace)
            .confined(self.confinement(workspace).map(|own| Arc::new(own) as _))
    }

    /// Begins to make the sandbox that [`Record::git`] will need, if any, and does not wait for it.
    pub(super) fn prepare(&self, workspace: &Path) {
        self.confinement(workspace).inspect(|own| own.series.prepare());
    }

    fn confinement(&self, workspace: &Path) -> Option<Confinement> {
        let stores = self.confined_to.as_ref()?;
        let new = || Confinement::new(workspace, stores);
        let (first, shared) = self.sandbox.get_or_init(|| (workspace.into(), new()));
        Some(if first == workspace { shared.clone() } else { new() })
    }

    /// Takes out of the repository what it holds only for a workspace that is now gone.
    pub fn release(&self) -> anyhow::Result<()> {
        let Ok(repo) = Git::repository(&self.repo) else { return Ok(()) };
        let refs = self.borrowed.iter().map(|name| (name.clone(), None)).collect();
        // If a lock is in the way, a ref stays behind, which only keeps some commits from `git gc`.
        _ = super::deleting::delete_refs(&repo, &refs);
        Ok(())
    }
}
