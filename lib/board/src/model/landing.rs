//! A task's way to the branch that it lands on.

use super::{PullRequest, RunId, Target, TaskId};
use crate::time::Time;
use kb_git::Change;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// As a task's `land`, it lifts the profile's.
pub const NO_TARGET: &str = "none";

crate::names! {
    #[derive(Default)]
    pub enum LandMethod {
        #[default]
        Squash = "squash",
        Merge = "merge",
        Rebase = "rebase",
        Pr = "pr",
    }
}

impl LandMethod {
    /// A pull request needs a remote, so it has one by default.
    pub fn remote(self, named: Option<String>) -> Option<String> {
        named.or((self == Self::Pr).then(|| "origin".into()))
    }
}

/// Where a task's work went.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Landed {
    #[serde(flatten)]
    pub target: Target,
    /// The commit on that branch that has the change.
    pub commit: String,
    /// That branch's commit without it, if kb itself made the commits from there.
    pub before: Option<String>,
    pub at: Time,
    /// The pull request that brought it there.
    pub url: Option<String>,
    /// The task's `work.commit` at the time.
    pub work: String,
    /// Whether a check stood guard over the branch.
    pub checked: bool,
    pub run: RunId,
}

/// What the merge queue remembers of a task.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Landing {
    /// From `kb land --method`, in place of the profile's.
    pub method: Option<LandMethod>,
    /// From `kb revert`: the change that its first work is made from.
    pub reverse: Option<Change>,
    /// The task that was last added to revert it.
    pub revert: Option<TaskId>,
    /// From `kb accept --message`, in place of its title and summary.
    pub message: Option<String>,
    /// The open landing run that has it in its batch.
    pub run: Option<RunId>,
    /// It was cancelled while in that batch.
    pub is_cancelled: bool,
    /// Why its last try did not land it. The task's `reason` has the words.
    pub wait: Option<Wait>,
    /// How often it has been sent back to its worker, and why it was the last time.
    pub rounds: u32,
    pub setback: Option<Setback>,
    pub on_top_of: Option<OnTopOf>,
    /// Its `result` before it was first sent back.
    pub first_summary: Option<String>,
    /// What it had landed when it was reopened.
    pub earlier: Option<Landed>,
    /// The address of its open pull request.
    pub url: Option<String>,
    pub request: Option<PullRequest>,
    /// The number of a pull request that was merged before the task was reopened, or landed again.
    pub merged_before: Option<u64>,
}

impl Landing {
    /// Whatever the task lands next needs a new one.
    pub(crate) fn forget_merged_request(&mut self) {
        if let Some(merged) = self.request.take_if(|request| request.is_merged()) {
            self.merged_before = merged.number;
        }
    }
}

/// Another task's repair that this one's is built on. This lands only after that has.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OnTopOf {
    pub task: TaskId,
    /// What had been approved of this task before, unless that has been rejected since.
    pub own_change: Option<Change>,
}

/// Why a task's work cannot land as it is.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Setback {
    #[serde(flatten)]
    pub target: Target,
    /// The target's commit that it was merged with.
    pub commit: String,
    pub reason: String,
    /// The files that conflict, or the end of what the check printed.
    pub files: Vec<String>,
    pub output: String,
    pub run: RunId,
    /// The pull request, if that is what has sent it back.
    pub url: Option<String>,
}

crate::names! {
    /// What keeps good work off its target.
    pub enum Obstacle {
        /// The target fails the check by itself.
        RedTarget = "red_target",
        NoTarget = "no_target",
        /// The target is checked out, and its files cannot follow.
        Checkout = "checkout",
        /// A parent is done, but its work is not on the target.
        Parent = "parent",
        /// It has a conflict, and another task has gone back for one in the same file.
        Turn = "turn",
        /// This host's config lacks the task's profile.
        NoProfile = "no_profile",
        /// It names a submodule's commit that nobody else could fetch.
        Submodule = "submodule",
        /// The user's `pre-push` hook refused it, or a task of its batch.
        Hook = "hook",
        /// A remote refused, or did not answer.
        Remote = "remote",
        /// Anything else, such as a step that was killed.
        Trouble = "trouble",
    }
}

/// Files that will change when an obstacle may have gone. A tick can tell that with no git.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Watch {
    pub files: Vec<PathBuf>,
    /// What [`crate::Site::stamp`] gave for them.
    pub stamp: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Wait {
    pub obstacle: Obstacle,
    /// How many tries in a row have met an obstacle, and the last of those runs.
    pub tries: u32,
    pub run: RunId,
    /// The next try comes at this time, or once the files or the settings change on that host.
    pub retry_at: Option<Time>,
    pub watch: Watch,
    pub host: String,
    pub settings: String,
    /// The commit of a red target.
    pub red_commit: Option<String>,
    /// The task whose turn it is.
    pub behind: Option<TaskId>,
}

impl Wait {
    /// After this many tries, what may pass by itself is reported too.
    const PATIENT_TRIES: u32 = 4;

    pub fn needs_person(&self) -> bool {
        let may_pass = matches!(
            self.obstacle,
            Obstacle::Hook | Obstacle::Remote | Obstacle::Trouble | Obstacle::Turn
        );
        !may_pass || self.tries > Self::PATIENT_TRIES
    }
}
