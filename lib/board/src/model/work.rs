//! What a task has made in a git workspace.

use super::{Flag, Proof, RunId, TaskId};
use crate::text;
use kb_git::{Change, Conflict};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

/// The one commit that is checked, reviewed and handed to children.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Work {
    pub repo: PathBuf,
    /// The commit of the repository's own history that it builds on.
    pub start: String,
    /// The commit that the change is measured from: `start`, with the changes in `built_on`.
    pub base: String,
    /// All that the worker left.
    pub commit: String,
    /// The changed files, up to 1,000, and the size of the change.
    pub files: Vec<String>,
    pub diffstat: String,
    /// The lines that are added and removed, for the 20 text files that change most.
    #[serde(default)]
    pub lines: BTreeMap<String, [u64; 2]>,
    /// The `base` that the task began with. What has come since is other people's work.
    pub first_base: Option<String>,
    /// `verify` passed on it.
    pub verified: bool,
    /// Whether its tests prove it, and how that is known. They are null with no check.
    pub proof: Option<Proof>,
    pub proof_detail: Option<String>,
    #[serde(default)]
    pub flags: Vec<Flag>,
    /// A digest of each line that has a secret, by which a later run knows it without being handed it.
    #[serde(default)]
    pub secret_lines: BTreeSet<String>,
    /// kb had to commit some of it.
    pub uncommitted: bool,
    pub run: RunId,
    /// The task's branch, and where kb last saw that in `repo`.
    pub branch: String,
    pub branch_commit: Option<String>,
    /// Files that are on disk and not in the commit.
    pub left_out: Vec<String>,
    /// Why it is not whole, or not on a shared board.
    pub error: Option<String>,
    /// Those that the worker was to settle, and has not.
    pub conflicts: Vec<Conflict>,
    /// The change that kb computed this one from, if nothing else went into it.
    pub computed_from: Option<Change>,
    /// The approved change that this is a mechanical repair of.
    pub mechanical_repair_of: Option<Change>,
    /// What others have pushed to its pull request, from kb's last push to the latest commit that it has.
    pub taken_in: Option<Change>,
    /// The work of its ancestors, as that was when this was made, the earliest first.
    pub built_on: Vec<BuiltOn>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct BuiltOn {
    pub task: TaskId,
    #[serde(flatten)]
    pub change: Change,
}

impl Work {
    pub fn change(&self) -> Change {
        Change::new(&self.base, &self.commit)
    }

    pub fn conflicting_paths(&self) -> Vec<String> {
        Conflict::paths_of(&self.conflicts)
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    /// Whether it may change files that `files` has no room for.
    pub fn has_unlisted_files(&self) -> bool {
        self.files.len() >= kb_git::LISTED
    }

    pub fn is_built_on(&self, task: TaskId) -> bool {
        self.built_on.iter().any(|below| below.task == task)
    }

    pub fn is_on_branch(&self) -> bool {
        self.branch_commit.as_ref() == Some(&self.commit)
    }

    /// What whoever judges it should know first.
    pub fn caveats(&self) -> Vec<String> {
        let commit = text::head(&self.commit, 12);
        let state = if self.is_empty() {
            Some("changed nothing".into())
        } else if self.is_on_branch() {
            None
        } else {
            Some(format!("the branch lacks some of the work, which is commit {commit}"))
        };
        state.into_iter().chain(self.error.clone()).collect()
    }
}

/// Why a clone's branch in the repository was not set to its work.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unpublished {
    /// A person added to it while the run was under way.
    BranchMoved,
    Refused(String),
}

/// What a run in a git workspace did to the task's branch.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Changes {
    pub branch: String,
    /// The commit that the task started from.
    pub base: String,
    /// The workspace's HEAD when the run ended.
    pub head: String,
    /// The commit that was the task's work after this run.
    pub work: Option<String>,
    /// This run's commits, oldest first.
    pub commits: Vec<Commit>,
    /// The files that this run changed, committed or not.
    pub files: Vec<String>,
    /// The size of the task's whole committed change.
    pub diffstat: String,
    /// The worker gave no summary, so the run's is only the end of its output.
    #[serde(default)]
    pub summary_is_output: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Commit {
    pub id: String,
    pub subject: String,
}
