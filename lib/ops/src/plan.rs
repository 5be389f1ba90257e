//! Setting a goal.

use crate::Client;
use crate::add::Batch;
use anyhow::Result;
use kb_board::{Argv, Error, Plan, Spec, Workspace, bounds, invalid, text};
use kb_host::git::Git;
use std::path::Path;

/// A longer goal, or one of several lines, is the body as well.
const SHORT_TITLE: usize = 200;

/// A goal as JSON gives it.
#[derive(serde::Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Goal {
    /// What is to be reached.
    goal: String,
    /// The profile that plans it.
    assignee: String,
    /// clone:REPO. By default that of the profile.
    workspace: Option<String>,
    tenant: Option<String>,
    /// The branch that its tasks land on.
    land: Option<String>,
    /// The profile that reviews its tasks.
    reviewer: Option<String>,
    /// A command, as a list of words, that must pass on the tasks' combined work.
    until: Option<Vec<String>>,
    /// Start the tasks with no acceptance of the plan.
    #[serde(default)]
    yes: bool,
    max_rounds: Option<std::num::NonZeroU32>,
    /// In dollars.
    max_cost: Option<kb_board::limits::Dollars>,
}

impl Client {
    pub fn plan_from(&self, given: Goal) -> Result<kb_board::TaskId> {
        let Goal {
            goal,
            assignee,
            workspace,
            tenant,
            land,
            reviewer,
            until,
            yes,
            max_rounds,
            max_cost,
        } = given;
        let spec = Spec {
            assignee: Some(assignee),
            workspace: workspace.map(|place| place.parse()).transpose().map_err(Error::Invalid)?,
            verify: until.map(Argv::new).transpose().map_err(Error::Invalid)?,
            tenant,
            land,
            reviewer,
            ..Spec::default()
        };
        Ok(self.plan(&goal, spec, Plan::new(yes, max_rounds, max_cost), None)?.tasks[0].id)
    }

    /// `spec` has the rest of the goal's fields. With no workspace from that or from the
    /// planner's profile, the goal is about the repository at `here`, if there is one.
    pub fn plan(
        &self,
        goal: &str,
        mut spec: Spec,
        plan: Plan,
        here: Option<&Path>,
    ) -> Result<Batch> {
        let goal = goal.trim();
        bounds::check_text("goal", Some(goal))?;
        let Some(first_line) = goal.lines().next() else {
            return Err(invalid!("the goal is empty; say what is to be reached").into());
        };
        if spec.command.is_some() || spec.branch.is_some() {
            return Err(invalid!("a goal takes no `command` or `branch`: a profile plans it, and its tasks have the branches").into());
        }
        if *spec.title.get_or_insert(text::head(first_line, SHORT_TITLE).into()) != goal {
            spec.body = Some(
                [Some(goal), spec.body.as_deref()]
                    .into_iter()
                    .flatten()
                    .collect::<Vec<_>>()
                    .join("\n\n"),
            );
        }
        let config = self.home.config()?;
        if plan.max_cost.is_some() {
            for name in config.policy().profiles_for_planner(spec.assignee.as_deref()) {
                let priced = config.profiles[&name].check_priced(&name, "the goal's `max_cost`");
                priced.map_err(Error::Invalid)?;
            }
        }
        let has_own = config
            .profile(spec.assignee.as_deref())
            .is_some_and(|profile| profile.workspace.is_some());
        if spec.workspace.is_none() && !has_own {
            spec.workspace = here
                .filter(|dir| Git::repository(dir).is_ok())
                .map(|dir| Workspace::Clone(dir.into()));
        }
        self.add(vec![Spec { plan: Some(plan), ..spec }])
    }
}
