//! The git workspace that a run asks for.

use kb_board::{Argv, Change, Conflict, EvidenceRules, Landed, Push, RunId, Target, TaskId};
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
    /// The work of its parents, in this repository or another, each after all that it was built on.
    pub ancestors: Vec<AncestorWork>,
    pub last: Option<LastAttempt>,
    /// The commits of those that the repository may lack.
    pub bundles: Vec<PathBuf>,
    /// Only the check will run, so the files must be exactly those of `last`.
    pub is_for_check: bool,
    pub copy: Vec<PathBuf>,
    pub max_snapshot: Option<u64>,
    /// The branch that it is to land on.
    pub target: Option<Target>,
    /// The commit of the target that has sent it back.
    pub setback: Option<OnTarget>,
    /// The approved change that its work may turn out to be a mechanical repair of.
    pub approved: Option<Change>,
    /// For a revert: the change that its first workspace is to have.
    pub reverse: Option<Change>,
    /// What it had landed when it was reopened.
    pub earlier: Option<Landed>,
    /// What kb last pushed for its pull request.
    pub push: Option<Push>,
    pub is_sandboxed: bool,
    /// What will run in it before the worker.
    pub setup: Option<Argv>,
    /// These two are as in the task's work.
    pub first_base: Option<String>,
    pub secret_lines: std::collections::BTreeSet<String>,
    pub evidence: EvidenceRules,
    /// Those that prepare and check the work.
    pub commands: Vec<Argv>,
    /// The names of the task's own variables.
    pub variables: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct AncestorWork {
    pub task: TaskId,
    pub repo: PathBuf,
    pub branch: String,
    pub start: String,
    pub change: Change,
    pub landed: Option<OnTarget>,
}

/// A commit of a branch that work lands on.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct OnTarget {
    pub target: Target,
    pub commit: String,
}

impl OnTarget {
    pub fn of(landed: &Landed) -> Self {
        Self { target: landed.target.clone(), commit: landed.commit.clone() }
    }
}

/// Where the latest attempt that got to work left the task.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct LastAttempt {
    pub run: RunId,
    /// It ran on this host.
    pub is_local: bool,
    pub start: String,
    pub base: String,
    pub head: String,
    /// The commit of its uncommitted work.
    pub draft: Option<String>,
    pub conflicts: Vec<Conflict>,
    pub taken_in: Option<Change>,
}

impl LastAttempt {
    /// The commit that has its files.
    pub fn files(&self) -> &str {
        self.draft.as_ref().unwrap_or(&self.head)
    }
}
