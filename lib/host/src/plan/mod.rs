//! `plan.json`: what a supervisor must do.
//!
//! It is settled before the run starts, so that a new supervisor can carry on
//! with no board and no config.

mod check;
mod step;

pub use check::{Check, LONGEST_SURVEY, Subject};
pub use step::{Condition, PlannedStep, Program};

use crate::git::{Checkout, Landing, ThrowawayCopy};
use crate::linux::ProcessId;
use kb_agents::{Known, Reader};
use kb_board::limits::{Limits, Prices};
use kb_board::{Agent, Lease, Run, Step, TaskId};
use kb_config::{Pattern, Rules};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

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
    pub check: Option<Check>,
    pub copy: Option<ThrowawayCopy>,
    pub sandbox: Option<crate::sandbox::Sandbox>,
    pub agent: Option<AgentPlan>,
    pub rate_limit_pattern: Option<Pattern>,
    pub rules: Rules,
    /// For a delegated run or a takeover, the process that waits for it. The run ends when that does.
    pub caller: Option<ProcessId>,
    /// The newest comment that the brief has.
    pub last_comment: Option<i64>,
}

/// Whose plan it is. These fields are the same in every release.
#[derive(Serialize, Deserialize)]
pub struct PlanHead {
    pub version: Option<u32>,
    pub lease: Lease,
    pub task: TaskId,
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
    pub own_limit: Option<u32>,
    pub earlier_cached_tokens: u64,
    pub prices: Option<Prices>,
    pub journal: Option<Journal>,
}

/// Where the agent keeps its own record of its work, and how to know this run's part of that.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Journal {
    pub folder: PathBuf,
    pub since: kb_board::time::Time,
    /// The length of a journal that was there before the run.
    pub offset: u64,
    /// How the run's prompt begins.
    pub opening: String,
}

impl AgentPlan {
    pub fn reader(&self) -> Reader {
        let (input, output) = self.earlier_tokens;
        let known = Known {
            earlier: (input, self.earlier_cached_tokens, output),
            own_limit: self.own_limit,
            prices: self.prices,
            resumes: self.resumes.clone(),
            since: self.journal.as_ref().map_or(0, |journal| journal.since.0),
            opening: self
                .journal
                .as_ref()
                .map(|journal| journal.opening.clone())
                .unwrap_or_default(),
        };
        Reader::new(self.agent, known)
    }
}

impl Plan {
    pub const VERSION: u32 = kb_board::store::FORMAT;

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
            check: None,
            sandbox: None,
            agent: run.agent.map(|agent| AgentPlan {
                agent,
                resumes: None,
                earlier_tokens: (0, 0),
                max_rounds: None,
                own_limit: None,
                earlier_cached_tokens: 0,
                prices: run.limits.prices.0,
                journal: None,
            }),
            rate_limit_pattern: None,
            rules: Rules::default(),
            caller: None,
            last_comment: None,
            copy: None,
        }
    }

    /// The same plan for the board at `board`. A plan is full of paths, in fields, arguments and variables.
    pub(crate) fn moved_to(self, board: &Path) -> serde_json::Result<Self> {
        let Some(old) = self.env.get("KB_BOARD").filter(|old| Path::new(old) != board) else {
            return Ok(self);
        };
        let mut json = serde_json::to_value(&self)?;
        replace_folder(&mut json, Path::new(old), board);
        serde_json::from_value(json)
    }

    /// What the run is handed: this process's secrets, and those among the plan's variables.
    pub fn secrets(&self) -> kb_evidence::Secrets {
        let secrets = kb_evidence::Secrets::of_environment().with_named(self.env.clone());
        match &self.checkout {
            Some(checkout) => checkout.add_secrets(secrets, |name| self.env.get(name).cloned()),
            None => secrets,
        }
    }

    /// What is added to `env` for a command in `dir`, which is the workspace or a check's checkout.
    pub fn variables_in(&self, dir: &Path) -> Vec<(String, String)> {
        let repo = self.check.as_ref().map(|check| &check.checkouts.repo);
        // A check must not fall back on the worker's files either.
        let mut env = self.env.clone();
        if let Some(listed) = env.remove("PYTHONPATH") {
            let others =
                listed.split(':').filter(|one| !Path::new(one).starts_with(&self.workspace));
            env.insert("PYTHONPATH".into(), Vec::from_iter(others).join(":"));
        }
        let python = repo.and_then(|repo| crate::virtualenvs::python_path(repo, dir, &env));
        [("KB_WORKSPACE".into(), dir.display().to_string())].into_iter().chain(python).collect()
    }

    pub fn has(&self, name: Step) -> bool {
        self.steps.iter().any(|step| step.name == name)
    }
}

fn replace_folder(json: &mut Value, old: &Path, new: &Path) {
    match json {
        Value::String(text) => {
            if let Ok(rest) = Path::new(text).strip_prefix(old) {
                *text = new
                    .components()
                    .chain(rest.components())
                    .collect::<PathBuf>()
                    .display()
                    .to_string();
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| replace_folder(item, old, new)),
        Value::Object(fields) => {
            fields.values_mut().for_each(|field| replace_folder(field, old, new))
        }
        _ => {}
    }
}
