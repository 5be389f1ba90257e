//! `plan.json`: what a supervisor must do.
//!
//! It is settled before the run starts, so that a new supervisor can carry on
//! with no board and no config. A later release must read every earlier version.

mod step;
pub(crate) mod v1;

pub use step::{Condition, PlannedStep, Program};

use crate::git::{Checkout, Landing};
use crate::linux::ProcessId;
use kb_agents::Reader;
use kb_board::limits::Limits;
use kb_board::{Agent, Lease, Run, Step, TaskId};
use kb_config::{Pattern, Rules};
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, path::PathBuf};

#[derive(Debug, Serialize, Deserialize)]
pub struct Plan {
    pub version: u32,
    pub lease: Lease,
    pub task: TaskId,
    pub limits: Limits,
    pub workspace: PathBuf,
    /// Added to every step's environment.
    pub env: BTreeMap<String, String>,
    /// Taken out of that of each step that runs a command.
    pub unset_env: Vec<String>,
    /// In the order in which they run.
    pub steps: Vec<PlannedStep>,
    pub checkout: Option<Checkout>,
    pub landing: Option<Landing>,
    pub sandbox: Option<crate::sandbox::Sandbox>,
    pub agent: Option<AgentPlan>,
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
    /// The `max_iterations` that it keeps by itself, but may not own up to having reached.
    #[serde(default)]
    pub own_limit: Option<u32>,
}

impl AgentPlan {
    pub fn reader(&self) -> Reader {
        Reader::new(self.agent, self.earlier_tokens, self.own_limit)
    }
}

impl Plan {
    pub const VERSION: u32 = 2;

    /// Stands in for a plan that was lost at `step`, as in a power cut. It is
    /// enough to watch the run and to end it.
    pub fn lost(run: &Run, step: Step) -> Self {
        Self {
            version: Self::VERSION,
            lease: run.lease(),
            task: run.task,
            limits: run.limits.clone(),
            workspace: PathBuf::new(),
            env: BTreeMap::new(),
            unset_env: Vec::new(),
            steps: vec![PlannedStep::lost(step)],
            checkout: None,
            landing: None,
            sandbox: None,
            agent: run.agent.map(|agent| AgentPlan {
                agent,
                resumes: None,
                earlier_tokens: (0, 0),
                max_rounds: None,
                own_limit: None,
            }),
            rate_limit_pattern: None,
            rules: Rules::default(),
            caller: None,
        }
    }

    pub fn has(&self, name: Step) -> bool {
        self.steps.iter().any(|step| step.name == name)
    }
}
