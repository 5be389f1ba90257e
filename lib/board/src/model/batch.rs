//! What a landing run is to do, and what it found.

use super::{Argv, LandMethod, Obstacle, Push, RunId, Target, TaskId, Watch};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// The tasks that one landing run merges, and checks once.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Batch {
    pub repo: PathBuf,
    #[serde(flatten)]
    pub target: Target,
    /// In the order in which they are merged. The run is filed under the first.
    pub tasks: Vec<Member>,
    pub check: Option<Argv>,
    /// A digest of the check and of all in the config that it depends on.
    pub settings: String,
    /// The tasks' profile, if the config lacks it. They then wait.
    pub missing_profile: Option<String>,
    /// With one, the run checks only this commit of the target, to learn whose fault a failure was.
    pub baseline: Option<String>,
    /// What it checks has failed once, so `setup` runs again first.
    pub is_second_look: bool,
    /// Once it has ended: the run whose failed check it has shown to be flaky.
    pub flaky: Option<RunId>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Member {
    pub task: TaskId,
    pub method: LandMethod,
    /// Whether a profile's worker can be asked to mend it.
    pub has_agent: bool,
    /// Once the run has ended: what it came to for this task.
    pub result: Option<MemberResult>,
}

crate::names! {
    /// The gravest come first.
    #[derive(PartialOrd, Ord)]
    pub enum MemberResult {
        CheckFailed = "check_failed",
        Conflict = "conflict",
        Waits = "waits",
        Requeued = "requeued",
        Pushed = "pushed",
        Landed = "landed",
    }
}

impl Batch {
    pub fn ids(&self) -> Vec<TaskId> {
        self.tasks.iter().map(|member| member.task).collect()
    }

    pub fn is_pull_request(&self) -> bool {
        self.tasks.iter().any(|member| member.method == LandMethod::Pr)
    }

    pub fn queue(&self) -> String {
        queue_name(&self.repo, &self.target.branch)
    }
}

/// A repository has one queue for each branch. No branch has a colon in its name.
pub fn queue_name(repo: &Path, branch: &str) -> String {
    format!("{}:{branch}", repo.display())
}

/// What a landing run's git steps found.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Merged {
    /// The target's commit as the run began, and what would show that it has moved since.
    pub tip: String,
    pub watch: Watch,
    pub fates: BTreeMap<TaskId, Fate>,
    /// The tip with all that is `Fate::Merged`.
    pub candidate: String,
    /// What came of moving the target there, if that was tried.
    pub advance: Option<Advance>,
}

impl Merged {
    pub fn has_candidate(&self) -> bool {
        self.fates.values().any(|fate| matches!(fate, Fate::Merged(_)))
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fate {
    /// It is this commit of the candidate.
    Merged(String),
    /// The target had its change already, in this commit.
    Already(String),
    /// It conflicts in `files` with the commit `onto`, which may have earlier tasks of the batch.
    Conflicts {
        onto: String,
        files: Vec<String>,
    },
    Waits(Hindrance),
    /// It must follow a task of the batch that was not merged.
    Behind,
    /// Someone else has pushed to its pull request, and its work must take that in first.
    Overtaken,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Hindrance {
    pub obstacle: Obstacle,
    pub reason: String,
    pub watch: Watch,
}

impl Hindrance {
    pub fn new(obstacle: Obstacle, reason: impl Into<String>) -> Self {
        Self { obstacle, reason: reason.into(), watch: Watch::default() }
    }
}

impl std::fmt::Display for Hindrance {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.reason)
    }
}

impl std::error::Error for Hindrance {}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Advance {
    Done,
    /// The candidate is on the branch of a pull request.
    Pushed(Box<Push>),
    /// Someone else moved the target first.
    Overtaken,
    /// These tasks wait. The others can be tried again without them.
    Hindered(Hindrance, Vec<TaskId>),
}

/// What the landings on one branch have learned. Losing it costs only some checks and rework.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct QueueState {
    /// The `Batch::settings` under which the next three were learned.
    pub settings: String,
    /// The latest commit of the target that is known to pass the check, and to fail it.
    pub green: Option<String>,
    pub red: Option<Failure>,
    pub search: Option<Search>,
    /// The host that last moved the target, and where to.
    pub last_move: Option<(String, String)>,
    /// The tasks that have gone back for a conflict, each with its files.
    pub reworks: Vec<(TaskId, Vec<String>)>,
}

/// A check that failed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    /// The target's commit below whatever was merged.
    pub tip: String,
    pub run: RunId,
    pub error: String,
    pub output: String,
}

/// The search for the task that made a batch fail.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Search {
    /// Merged in this order they failed. Each is a task and its work.
    pub suspects: Vec<(TaskId, String)>,
    /// The latest failure, and how often just these suspects have failed.
    pub failure: Failure,
    pub failures: u32,
    /// A first failure of the target alone.
    pub baseline_failure: Option<RunId>,
}
