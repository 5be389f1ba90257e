//! One attempt at a task.

use super::{Batch, Cause, Changes, Lease, Outcome, Progress, Request, RunId, TaskId, VerdictKind};
use crate::limits::Limits;
use crate::time::{Awake, Now, Span, Time};
use crate::{Agent, Usage};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::{fmt, time::Duration};

crate::names! {
    /// What a run is for, and so who starts it.
    #[derive(Default)]
    pub enum RunKind {
        /// A tick claimed it for the task's worker.
        #[default]
        Worker = "worker",
        /// A person or an outside program holds it, with no supervisor.
        Manual = "manual",
        /// `kb-delegate` started it for a caller that waits.
        Delegated = "delegated",
        /// A tick claimed it to check work that is there already. It starts no worker.
        Check = "check",
        /// A tick claimed it to land a batch of tasks. It is no attempt of theirs.
        Landing = "landing",
        /// A tick claimed it for the task's reviewer. It is no attempt either.
        Review = "review",
        /// A tick claimed it for a goal's planner.
        Plan = "plan",
        /// `kb take` started it. A person is its worker, and the rest is as in any attempt.
        Takeover = "takeover",
    }
}

crate::names! {
    /// Whether a run may delegate.
    #[derive(Default)]
    pub enum Role {
        /// May delegate, as every claimed run may.
        #[default]
        Orchestrator = "orchestrator",
        Leaf = "leaf",
    }
}

/// A run's place among its task's attempts, from 1. It is 0 for a run that is no attempt.
#[derive(Debug, Clone, Copy, Default, PartialEq, PartialOrd, Serialize, Deserialize)]
pub struct Attempt(pub u32);

crate::json_shape!(Attempt => {"type": "integer", "minimum": 0});

impl fmt::Display for Attempt {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Run {
    pub id: RunId,
    pub task: TaskId,
    pub attempt: Attempt,
    /// The profile that it runs under: the task's assignee, or that profile's `fallback` or `escalate`.
    pub profile: Option<String>,
    /// The assignee, if `profile` has taken the task in its place.
    pub fallback_for: Option<String>,
    /// The part of what was left of the day's budget that is set aside for it.
    pub budget_usd: Option<f64>,
    pub kind: RunKind,
    /// The person who has taken the task over.
    pub taken_by: Option<String>,
    /// Whether success must pass a `verify` step.
    pub needs_verify: bool,
    /// How many delegations lie above it, and the run that made the last, if a run did.
    pub depth: u32,
    pub parent_run: Option<RunId>,
    pub role: Role,
    pub host: String,
    /// Null while the run is open.
    pub outcome: Option<Outcome>,
    pub cause: Option<Cause>,
    pub exit_code: Option<i32>,
    pub signal: Option<i32>,
    /// What its processes used, the second in bytes.
    pub cpu_seconds: Option<f64>,
    pub peak_memory: Option<i64>,
    pub summary: Option<String>,
    pub metadata: Option<Value>,
    pub error: Option<String>,
    pub note: Option<String>,
    pub progress: Option<Progress>,
    pub checkpoint: Option<Value>,
    /// What the worker said of the task; it counts when the run closes.
    pub verdict: Option<VerdictKind>,
    /// The answers that it offered with its question, and whether it has had one.
    pub options: Vec<String>,
    pub answered: bool,
    /// What a person asked for meanwhile; likewise.
    pub request: Option<Request>,
    /// How many comments have come since its claim, and have not reached it.
    pub unread_comments: u32,
    /// For people to read. No signal is ever sent on the strength of these.
    pub pid: Option<i32>,
    pub supervisor_pid: Option<i32>,
    /// The first of ten ports that no other open run on its host has.
    pub port: Option<u32>,
    pub extensions: u32,
    /// The known agent that it runs, and whether that carries on an earlier conversation.
    pub agent: Option<Agent>,
    pub resumed: bool,
    #[serde(flatten)]
    pub usage: Usage,
    pub changes: Option<Changes>,
    /// What a landing run lands.
    pub batch: Option<Batch>,
    /// What it is confined to; null if it is not.
    pub sandbox: Option<super::Confinement>,
    /// A file that describes a worker which timed out before it did anything.
    pub diagnostic: Option<String>,
    pub limits: Limits,
    pub claimed_at: Time,
    pub started_at: Option<Time>,
    pub heartbeat_at: Option<Time>,
    pub expires_at: Time,
    pub ended_at: Option<Time>,
    /// `expires_at` on the awake clock of the boot that last set it.
    #[serde(skip)]
    pub expires_awake: Awake,
    #[serde(skip)]
    pub boot: String,
    /// The `dir:` that no other profile's run may use while this one is open.
    #[serde(skip)]
    pub holds_dir: Option<String>,
    /// The merge queue that no other run may serve while this one is open.
    #[serde(skip)]
    pub holds_queue: Option<String>,
    /// The random part of the lease.
    #[serde(skip)]
    pub secret: String,
}

impl Run {
    pub fn lease(&self) -> Lease {
        Lease { run: self.id, secret: self.secret.clone() }
    }

    /// The name under which the board keeps its commits, for other hosts.
    pub fn bundle_name(id: RunId) -> String {
        format!("bundles/{id}")
    }

    /// The bundle into which a host has moved the commits of a landed task.
    pub fn collected_bundle_name(host: &str) -> String {
        format!("{}{host}", Self::COLLECTED_BUNDLES)
    }

    /// How the name of each such bundle begins.
    pub const COLLECTED_BUNDLES: &str = "bundles/collected-by-";

    pub fn is_open(&self) -> bool {
        self.outcome.is_none()
    }

    pub fn is_manual(&self) -> bool {
        self.kind == RunKind::Manual
    }

    /// Whether it only records a person's `kb complete` or `kb block`. No host has claimed such a run.
    pub fn is_a_persons_verdict(&self) -> bool {
        self.is_manual() && self.host.is_empty()
    }

    /// Whether anyone works in it who can read a comment.
    pub fn has_worker(&self) -> bool {
        !matches!(self.kind, RunKind::Check | RunKind::Landing)
    }

    pub fn is_delegated(&self) -> bool {
        self.kind == RunKind::Delegated
    }

    /// Whether it ended because its model service did not serve it.
    pub fn met_outage(&self) -> bool {
        self.outcome == Some(Outcome::RateLimited) || self.cause == Some(Cause::LoggedOut)
    }

    /// Whether its agent met an outage before it could do anything.
    pub fn is_futile(&self) -> bool {
        self.cause == Some(Cause::CannotCheck)
            || (self.met_outage() && self.agent.is_some() && self.usage.activity.is_none())
    }

    pub fn is_attempt(&self) -> bool {
        !matches!(self.kind, RunKind::Landing | RunKind::Review)
    }

    pub fn is_landing(&self) -> bool {
        self.kind == RunKind::Landing
    }

    pub fn is_takeover(&self) -> bool {
        self.kind == RunKind::Takeover
    }

    pub fn is_review(&self) -> bool {
        self.kind == RunKind::Review
    }

    /// The profile that it was claimed for, which a fallback may have stood in for.
    pub fn assignee(&self) -> Option<&str> {
        self.fallback_for.as_deref().or(self.profile.as_deref())
    }

    /// Whether it is one of the task's attempts, or has the task in its batch.
    pub fn is_about(&self, task: TaskId) -> bool {
        self.task == task || self.batch.as_ref().is_some_and(|batch| batch.ids().contains(&task))
    }

    /// Whether a process may exist for it. If so, only a supervisor that has
    /// seen the last such process go may close it.
    pub fn is_supervised(&self) -> bool {
        !self.is_manual() && self.started_at.is_some()
    }

    pub fn is_expired(&self, now: &Now) -> bool {
        if self.boot == now.boot && !now.boot.is_empty() {
            self.expires_awake <= now.awake
        } else {
            self.expires_at <= now.wall
        }
    }

    /// By when a host that is cut off has noticed that, and has stopped a run whose lease ends at `expires_at`.
    pub(crate) fn stopped_by(expires_at: Time, kill_grace: Span) -> Time {
        expires_at + kill_grace.0 + Duration::from_secs(10)
    }

    pub(crate) fn expire_in(&mut self, span: Duration, now: &Now) {
        self.expires_at = now.wall + span;
        self.expires_awake = now.awake + span;
        self.boot.clone_from(&now.boot);
    }
}
