//! The plan as format 1 wrote it, with a field for each step and no version.

use super::{AgentPlan, Plan, PlannedStep};
use crate::git::Checkout;
use crate::linux::ProcessId;
use kb_agents::template::{Template, Values};
use kb_board::limits::Limits;
use kb_board::{Argv, Lease, TaskId};
use kb_config::{Pattern, Rules};
use serde::Deserialize;
use std::{collections::BTreeMap, path::PathBuf};

#[derive(Deserialize)]
pub struct FirstPlan {
    lease: Lease,
    task: TaskId,
    limits: Limits,
    workspace: PathBuf,
    env: BTreeMap<String, String>,
    worktree: Option<Checkout>,
    setup: Option<Setup>,
    worker: Template,
    values: Values,
    agent: Option<AgentPlan>,
    unset_env: Vec<String>,
    stdin: Option<PathBuf>,
    verify: Option<Argv>,
    rate_limit_pattern: Option<Pattern>,
    rules: Rules,
    caller: Option<ProcessId>,
}

#[derive(Deserialize)]
struct Setup {
    command: Argv,
    done: PathBuf,
}

impl From<FirstPlan> for Plan {
    fn from(old: FirstPlan) -> Self {
        let steps = [
            old.worktree.is_some().then(PlannedStep::checkout),
            old.setup.map(|setup| PlannedStep::setup(&setup.command, setup.done)),
            Some(PlannedStep::worker(old.worker, old.values, old.stdin)),
            old.verify.as_ref().map(PlannedStep::verify),
            old.worktree.is_some().then(PlannedStep::snapshot),
        ];
        Self {
            version: Self::VERSION,
            lease: old.lease,
            task: old.task,
            limits: old.limits,
            workspace: old.workspace,
            env: old.env,
            unset_env: old.unset_env,
            steps: steps.into_iter().flatten().collect(),
            checkout: old.worktree,
            landing: None,
            last_comment: None,
            copy: None,
            sandbox: None,
            agent: old.agent,
            rate_limit_pattern: old.rate_limit_pattern,
            rules: old.rules,
            caller: old.caller,
        }
    }
}
