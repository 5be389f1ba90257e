//! What a stage reports. A dry run, or a supervisor that answers late, knows
//! only the task and the run, and leaves the rest out.

use kb_board::rules::skip::Reason;
use kb_board::time::Time;
use kb_board::{Cause, Lease, Outcome, Run, RunId, Status, TaskId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Line {
    /// A live run has a new supervisor.
    Adopted(Watched),
    /// A run that had no supervisor and no process was closed.
    Reaped(Ended),
    /// An expired lease was extended, since its worker lives.
    Extended {
        task: TaskId,
        run: RunId,
        #[serde(skip_serializing_if = "Option::is_none")]
        expires_at: Option<Time>,
    },
    /// An expired lease was taken back.
    Reclaimed(Ended),
    Promoted {
        task: TaskId,
    },
    Claimed {
        task: TaskId,
        #[serde(flatten)]
        claim: Option<Claim>,
    },
    /// Why a ready task would not be claimed.
    Skipped {
        task: TaskId,
        reason: Reason,
        detail: String,
        until: Option<Time>,
    },
    Spawned(Watched),
    SpawnFailed(Ended),
    /// A supervisor could not do its job. `code` is its exit code.
    Error {
        run: RunId,
        error: String,
        code: u8,
    },
    Heartbeat {
        task: TaskId,
        run: RunId,
        expires_at: Time,
    },
}

/// A line as it is printed.
#[derive(Serialize, JsonSchema)]
pub struct Printed {
    #[serde(flatten)]
    pub line: Line,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub dry_run: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Claim {
    pub run: RunId,
    pub lease: Lease,
    pub title: String,
    pub profile: Option<String>,
    pub attempt: u32,
    pub expires_at: Time,
}

/// A run that a supervisor is watching.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Watched {
    pub task: Option<TaskId>,
    pub run: Option<RunId>,
    #[serde(flatten)]
    pub processes: Option<Processes>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Processes {
    /// The worker's, if that is the step that runs.
    pub pid: Option<i32>,
    pub supervisor_pid: i32,
    /// The run's systemd scope.
    pub scope: Option<String>,
}

/// A run that has ended, or that was not started.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Ended {
    pub task: Option<TaskId>,
    pub run: Option<RunId>,
    pub error: Option<String>,
    #[serde(flatten)]
    pub closed: Option<Closed>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Closed {
    pub outcome: Outcome,
    pub cause: Option<Cause>,
    /// Its task's, now.
    pub status: Status,
}

impl Watched {
    pub fn bare(task: Option<TaskId>, run: Option<RunId>) -> Self {
        Self { task, run, processes: None }
    }
}

impl Ended {
    pub fn bare(task: Option<TaskId>, run: Option<RunId>) -> Self {
        Self { task, run, error: None, closed: None }
    }

    /// For a run that has just closed, and left its task in `status`.
    pub fn of(run: &Run, status: Status) -> Self {
        Self {
            task: Some(run.task),
            run: Some(run.id),
            error: run.error.clone(),
            closed: run.outcome.map(|outcome| Closed { outcome, cause: run.cause, status }),
        }
    }
}
