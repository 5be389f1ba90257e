//! The git workspace that a run asks for.

use kb_board::{Landed, RunId, Target, TaskId};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// A part of the run's plan.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Checkout {
    pub task: TaskId,
    pub title: String,
    pub run: Option<RunId>,
    pub repo: PathBuf,
    pub path: PathBuf,
    pub branch: String,
    pub base: Option<String>,
    pub queued_on: Option<String>,
    /// The parents that have work, in this repository or another.
    pub parents: Vec<ParentWork>,
    pub last: Option<LastAttempt>,
    /// The commits of those that were made on other hosts.
    pub bundles: Vec<PathBuf>,
    /// Only the check will run, so the files must be exactly those of `last`.
    pub is_for_check: bool,
    pub copy: Vec<PathBuf>,
    pub max_snapshot: Option<u64>,
    /// The target, for a task that it has sent back, or that has landed before.
    pub target: Option<OnTarget>,
    pub is_sandboxed: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ParentWork {
    pub task: TaskId,
    pub repo: PathBuf,
    pub branch: String,
    /// Its work.
    pub commit: String,
    pub landed: Option<OnTarget>,
}

/// A commit of a branch that work lands on.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct OnTarget {
    pub target: Target,
    pub commit: String,
    /// A commit whose change it has, though a squash has left that out of its history.
    pub stands_for: Option<String>,
}

impl OnTarget {
    /// `None` for a pull request, which is not on the target yet.
    pub fn of(landed: &Landed) -> Option<Self> {
        landed.url.is_none().then(|| Self {
            target: landed.target.clone(),
            commit: landed.commit.clone(),
            stands_for: Some(landed.work.clone()),
        })
    }
}

/// Where the latest attempt that got to work left the task.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct LastAttempt {
    pub run: RunId,
    /// It ran on this host.
    pub is_local: bool,
    pub base: String,
    pub head: String,
    /// The commit of its uncommitted work.
    pub draft: Option<String>,
    pub conflicts: Vec<String>,
}

impl LastAttempt {
    /// The commit that has its files.
    pub fn files(&self) -> &str {
        self.draft.as_ref().unwrap_or(&self.head)
    }
}
