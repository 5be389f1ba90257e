//! What a supervisor must do ([`Plan`]), and how far it has got ([`Ledger`]).
//!
//! Both are files of the run, so a new supervisor can carry on from them with
//! no board and no config. A later release must still read both: add only
//! fields that have a default.

use crate::git::Worktree;
use crate::linux::{self, Group, ProcessId, Tree};
use kb_agents::Reader;
use kb_agents::template::{Template, Values};
use kb_board::Agent;
use kb_board::limits::Limits;
use kb_board::time::Awake;
use kb_board::{Argv, Consumed, Course, Lease, Run, TaskId};
use kb_config::{Pattern, Rules};
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, path::PathBuf};

/// The variables that describe a run. None is passed on from the caller, or a
/// tick started inside one run would hand its lease to the next.
pub const RUN_VARIABLES: &[&str] = &[
    "KB_BOARD",
    "KB_RUN_BOARD",
    "KB_TASK",
    "KB_RUN",
    "KB_LEASE",
    "KB_ATTEMPT",
    "KB_PROFILE",
    "KB_WORKSPACE",
    "KB_BRIEF",
    "KB_MODEL",
    "KB_SKILLS",
    "KB_TENANT",
    "KB_CHECKPOINT",
    "KB_BRANCH",
    "KB_LEASE_FILE",
    "KB_MAX_ITERATIONS",
    "KB_TOOLS",
    "KB_ROLE",
    "KB_DEPTH",
    "KB_TOOLSETS",
    // The run's files hold the address, so no password need be in a worker's environment.
    "KB_DATABASE",
];

#[derive(Debug, Serialize, Deserialize)]
pub struct Plan {
    pub lease: Lease,
    pub task: TaskId,
    pub limits: Limits,
    pub workspace: PathBuf,
    pub env: BTreeMap<String, String>,
    pub worktree: Option<Worktree>,
    pub setup: Option<Setup>,
    /// Filled from `values` only as it starts, when its git directories are known too.
    pub worker: Template,
    pub values: Values,
    pub agent: Option<AgentPlan>,
    pub unset_env: Vec<String>,
    pub stdin: Option<PathBuf>,
    pub verify: Option<Argv>,
    pub rate_limit_pattern: Option<Pattern>,
    pub rules: Rules,
    /// For a delegated run, the process that waits for it. The run ends when that does.
    pub caller: Option<ProcessId>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct AgentPlan {
    pub agent: Agent,
    /// The conversation that it carries on, and the input and output tokens of that so far.
    pub resumes: Option<String>,
    pub earlier_tokens: (u64, u64),
    /// The `max_iterations` that the agent cannot keep by itself.
    pub max_rounds: Option<u32>,
}

impl AgentPlan {
    pub fn reader(&self) -> Reader {
        Reader::new(self.agent, self.earlier_tokens)
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Setup {
    pub command: Argv,
    /// A file that exists once it has succeeded in this workspace.
    pub done: PathBuf,
}

impl Plan {
    /// A plan that starts nothing. It is enough to watch and to end a run whose
    /// own plan was lost, as in a power cut.
    pub fn bare(run: &Run) -> Self {
        Self {
            lease: run.lease(),
            task: run.task,
            limits: run.limits.clone(),
            workspace: PathBuf::new(),
            env: BTreeMap::new(),
            worktree: None,
            setup: None,
            worker: Template::default(),
            values: Values::default(),
            agent: run.agent.map(|agent| AgentPlan {
                agent,
                resumes: None,
                earlier_tokens: (0, 0),
                max_rounds: None,
            }),
            unset_env: Vec::new(),
            stdin: None,
            verify: None,
            rate_limit_pattern: None,
            rules: Rules::default(),
            caller: None,
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Ledger {
    pub boot: String,
    pub pid_namespace: u64,
    pub supervisor: ProcessId,
    /// When the first supervisor started, in ticks and on the awake clock.
    pub since: u64,
    pub started: Awake,
    pub extensions: u32,
    /// `None` until the first step is about to start.
    pub course: Option<Course>,
    /// The first process of the current step.
    pub child: Option<ProcessId>,
    /// No process is left, and only the board is still to be told.
    pub is_over: bool,
    /// The control groups of its steps, the current one last.
    pub groups: Vec<Group>,
    pub consumed: Consumed,
    /// On a shared board: when the latest renewal that got through was begun.
    pub held_at: Awake,
}

impl Ledger {
    /// For a run that this process starts to supervise now.
    pub fn new() -> anyhow::Result<Self> {
        let supervisor = ProcessId::own()?;
        Ok(Self {
            boot: linux::boot_id().into(),
            pid_namespace: linux::pid_namespace(),
            supervisor,
            since: supervisor.started,
            started: linux::awake(),
            extensions: 0,
            course: None,
            child: None,
            is_over: false,
            groups: Vec::new(),
            consumed: Consumed::default(),
            held_at: linux::awake(),
        })
    }

    /// Whether the supervisor is stopped, as by SIGSTOP.
    pub fn is_stuck(&self) -> bool {
        self.is_from_here() && self.supervisor.is_stopped()
    }

    /// Whether its pids and times mean anything to this process.
    pub fn is_from_here(&self) -> bool {
        self.boot == linux::boot_id() && self.pid_namespace == linux::pid_namespace()
    }
}

/// The run's processes, as far as its lease and its ledger lead to them.
pub fn tree(lease: &Lease, ledger: Option<&Ledger>) -> Tree {
    let ledger = ledger.filter(|ledger| ledger.is_from_here());
    Tree::new(
        lease.into(),
        ledger.map_or(0, |ledger| ledger.since),
        ledger.and_then(|ledger| ledger.child),
    )
    .with_groups(ledger.map_or(&[], |ledger| &ledger.groups))
}
