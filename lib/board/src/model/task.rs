//! A piece of work and where it stands.

use super::fields::with_task_fields;
use super::{Demands, Gate, Landed, Landing, NO_TARGET, RunId, TaskId, Work};
use crate::time::Time;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::{fmt, str::FromStr};

crate::names! {
    #[derive(Default)]
    pub enum Status {
        #[default]
        Todo = "todo",
        Ready = "ready",
        Running = "running",
        Review = "review",
        Landing = "landing",
        Blocked = "blocked",
        Done = "done",
        Cancelled = "cancelled",
    }
}

impl Status {
    /// Only `kb reopen` takes a task out of these.
    pub fn is_final(self) -> bool {
        matches!(self, Self::Done | Self::Cancelled)
    }

    /// What `after` waits for.
    pub fn has_ended(self) -> bool {
        self.is_final() || self == Self::Blocked
    }

    /// No tick moves a task out of these.
    pub fn is_settled(self) -> bool {
        !matches!(self, Self::Todo | Self::Ready | Self::Running | Self::Landing)
    }
}

macro_rules! define_task {
    ($($(#[$doc:meta])* $name:ident: $type:ty,)*) => {
        #[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
        pub struct Task {
            pub id: TaskId,
            pub key: Option<String>,
            pub title: String,
            pub status: Status,
            pub parents: Vec<TaskId>,
            /// It starts once each of these has been done, blocked or cancelled.
            pub after: Vec<TaskId>,
            pub priority: i64,
            $($(#[$doc])* pub $name: Option<$type>,)*
            pub not_before: Option<Time>,
            pub skills: Vec<String>,
            pub result: Option<String>,
            pub reason: Option<String>,
            /// Set while it is blocked on a question, which is its `reason`.
            pub question: Option<Question>,
            pub consecutive_failures: u32,
            pub free_retries: u32,
            pub escalation: Option<Escalation>,
            /// The end of its backoff.
            pub retry_at: Option<Time>,
            /// How many parents, and tasks in `after`, hold it back. Kept, not counted, so that a tick never
            /// looks at a task that cannot move.
            pub waiting_on: u32,
            /// Its open run.
            pub run: Option<RunId>,
            /// The run that added it, and how many such additions lie behind it.
            pub added_by: Option<RunId>,
            pub followup_depth: u32,
            /// Set if it is a goal.
            pub plan: Option<super::Plan>,
            /// The goal that it is a task of.
            pub goal: Option<TaskId>,
            pub held: Option<super::Hold>,
            /// It is a piece of a `kb-delegate` call: it has one run, and is never queued.
            pub delegated: bool,
            pub created_at: Time,
            pub updated_at: Time,
            pub archived_at: Option<Time>,
            /// The host that has the workspace of its last attempt.
            pub last_host: Option<String>,
            /// The branch that its repository was on when it was added.
            pub queued_on: Option<String>,
            /// What its latest attempt in a git workspace left.
            pub work: Option<Work>,
            pub gate: Gate,
            pub landing: Option<Landing>,
            pub landed: Option<Landed>,
            pub issue: Option<super::Issue>,
            /// That of the run which added it. Its own runs are confined at least as tightly.
            pub sandbox: Option<super::Confinement>,
            pub kept_env: Option<KeptEnv>,
            /// How many comments came while its last worker ran, and never reached that.
            pub unread_comments: u32,
        }
    };
}
with_task_fields!(define_task);

impl Task {
    /// The task as its next run has it. To a reviewer it is an ordinary task of its own
    /// profile, with none of what was chosen for the author.
    pub fn for_next_run(&self) -> Cow<'_, Self> {
        let Some(reviewer) = self.pending_review() else { return Cow::Borrowed(self) };
        Cow::Owned(Self {
            assignee: Some(reviewer.into()),
            command: None,
            verify: None,
            kept_env: None,
            escalation: None,
            model: None,
            max_runtime: None,
            max_iterations: None,
            skills: Vec::new(),
            ..self.clone()
        })
    }

    /// The profile that works on it in place of its assignee, which has failed at it.
    pub fn escalated_to(&self) -> Option<&str> {
        self.escalation.as_ref().filter(|one| one.has_begun).map(|one| &*one.profile)
    }

    /// The repository that its work is a commit of.
    pub fn repo(&self) -> Option<&std::path::Path> {
        self.workspace.as_ref()?.repo()
    }

    pub fn is_goal(&self) -> bool {
        self.plan.is_some()
    }

    pub fn is_draft(&self) -> bool {
        self.held == Some(super::Hold::Draft)
    }

    /// The branch that it is to land on.
    pub fn target(&self) -> Option<&str> {
        self.land.as_deref().filter(|branch| *branch != NO_TARGET)
    }

    /// That branch, with the remote that its gate has.
    pub fn planned_target(&self) -> Option<super::Target> {
        let Demands { method, remote, .. } = self.demands();
        Some(super::Target {
            branch: self.target()?.into(),
            remote: method.unwrap_or_default().remote(remote),
        })
    }

    /// The answers that its question offers.
    pub fn options(&self) -> &[String] {
        self.question.as_ref().map_or(&[], |question| &question.options)
    }

    /// Whether it has a finished change that kb has not landed.
    pub fn has_work_to_land(&self) -> bool {
        let is_whole = |work: &Work| self.has_change() && work.conflicts.is_empty();
        self.landed.is_none() && self.work.as_ref().is_some_and(is_whole)
    }

    /// A parent's new work may have emptied an approved change, and may yet be dropped.
    pub fn has_change(&self) -> bool {
        let was_restacked = self.gate.approval.as_ref().is_some_and(|one| one.restacked.is_some());
        self.work.as_ref().is_some_and(|work| !work.is_empty() || was_restacked)
    }

    /// What its worker said of the task itself, and then of the latest repair.
    pub fn summary(&self) -> Option<String> {
        let first = self.landing.as_ref().and_then(|landing| landing.first_summary.as_ref());
        match (first, self.result.as_ref()?) {
            (Some(first), latest) if first != latest => {
                Some(format!("{first}\n\nOn its repair: {latest}"))
            }
            (_, latest) => Some(latest.clone()),
        }
    }

    /// The open landing run that has it in its batch.
    pub fn landing_run(&self) -> Option<RunId> {
        self.landing.as_ref()?.run
    }

    pub fn on_top_of(&self) -> Option<TaskId> {
        Some(self.landing.as_ref()?.on_top_of.as_ref()?.task)
    }

    pub fn request(&self) -> Option<&super::PullRequest> {
        self.landing.as_ref()?.request.as_ref()
    }

    /// The address of its open pull request.
    pub fn request_url(&self) -> Option<&str> {
        self.landing.as_ref()?.url.as_deref()
    }

    /// What its pull request waits for, if that has its work as it is now.
    pub fn awaited_on_forge(&self) -> Option<super::Awaited> {
        self.request()?.awaits
    }

    pub fn labelled(&self) -> Option<&super::Labelled> {
        self.issue.as_ref()?.labelled.as_ref()
    }

    /// Whether passes over the forge look at its issue or its pull request.
    pub fn is_followed(&self) -> bool {
        self.request().is_some_and(|request| request.is_followed)
            || self.labelled().is_some_and(|issue| issue.is_followed)
    }

    /// What has kept it from landing, if it is `landing`.
    pub fn wait(&self) -> Option<&super::Wait> {
        self.landing.as_ref()?.wait.as_ref()
    }

    /// Whether its children must wait for it. A review with a `reason` doubts the work.
    pub fn holds_children(&self) -> bool {
        match self.status {
            Status::Done => false,
            // A goal's `stack` is for its tasks. What it has in review is only a plan.
            _ if self.is_goal() => true,
            Status::Landing => self.stack != Some(true),
            Status::Review => self.stack != Some(true) || self.reason.is_some(),
            _ => self.stack != Some(true) || self.pending_review().is_none(),
        }
    }

    /// The status of this task if it joined the queue at `now`.
    pub fn queued_status(&self, now: Time) -> Status {
        if self.waiting_on == 0
            && self.held.is_none()
            && self.not_before.is_none_or(|time| time <= now)
        {
            Status::Ready
        } else {
            Status::Todo
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Question {
    /// Answers to choose from. Any other will do too.
    pub options: Vec<String>,
}

/// Who takes a task, once, in place of its being blocked at `failure_limit`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Escalation {
    pub profile: String,
    pub has_begun: bool,
}

/// What a task keeps of the shell that added it. It means something only on that host.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct KeptEnv {
    pub host: String,
    /// Where that shell looked for programs.
    pub path: Option<String>,
    /// The file in that host's folder `variables` that has the task's own. With one, it runs only there.
    pub file: Option<String>,
}

/// How a user names a task.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a task's id (a number) or its key (a string)")]
pub enum TaskRef {
    Id(TaskId),
    Key(String),
}

impl TaskRef {
    /// The id in a name like `#7`.
    pub fn hashed_id(&self) -> Option<TaskId> {
        let Self::Key(key) = self else { return None };
        key.strip_prefix('#')?.parse().ok()
    }
}

/// On a command line digits are an id, and `key:` marks a key that looks like one.
impl FromStr for TaskRef {
    type Err = String;
    fn from_str(text: &str) -> Result<Self, String> {
        match text.strip_prefix("key:") {
            Some(key) => Ok(Self::Key(key.into())),
            None if text.bytes().all(|byte| byte.is_ascii_digit()) => {
                text.parse().map(Self::Id).map_err(|_| format!("{text:?} is not a task id"))
            }
            None => Ok(Self::Key(text.into())),
        }
    }
}

impl fmt::Display for TaskRef {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Id(id) => write!(f, "task {id}"),
            Self::Key(key) => write!(f, "task with the key {:?}", crate::text::head(key, 200)),
        }
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Comment {
    pub id: i64,
    pub task: TaskId,
    pub run: Option<RunId>,
    pub author: String,
    pub body: String,
    pub at: Time,
    /// When a worker of the task first got it, in its brief or as it ran.
    pub read_at: Option<Time>,
}

/// A file kept with a task. `path` is relative to the board's directory.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Attachment {
    pub id: i64,
    pub task: TaskId,
    pub run: Option<RunId>,
    pub name: String,
    pub path: String,
    pub bytes: i64,
    pub at: Time,
}

impl Attachment {
    /// Whether its path leads to its task's folder, and nowhere else. Another host or a file may have given it.
    pub fn is_in_place(&self) -> bool {
        let rest = self.path.strip_prefix(&format!("attachments/{}/", self.task));
        rest.is_some_and(|rest| rest.split('/').all(|part| !["", ".", ".."].contains(&part)))
    }
}
