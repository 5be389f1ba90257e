//! `kb plan`.

use crate::context::Context;
use crate::fields::{Fields, words};
use anyhow::Result;
use kb_board::limits::Dollars;
use kb_board::{Argv, Spec, TaskRef};
use kb_cli::{input, output};
use std::num::NonZeroU32;

pub const EXAMPLES: &str = r#"Example:
  kb plan "Add CSV export" --assignee claude --until 'cargo test'
  kb run --until-idle      # the planner adds its tasks, as a draft
  kb show 1 && kb accept 1

Its tasks get its workspace, tenant, land, review, reviewer and stack."#;

#[derive(clap::Args)]
pub struct Plan {
    /// What is to be reached, or - for stdin
    goal: String,
    /// A check of the tasks' combined work; while it fails, the planner adds more
    #[arg(long, value_parser = words, value_name = "CHECK", conflicts_with = "verify")]
    until: Option<Argv>,
    /// Start the tasks without waiting for `kb accept`
    #[arg(long, short)]
    yes: bool,
    /// How many plans it may take [default: 3]
    #[arg(long, value_name = "N")]
    max_rounds: Option<NonZeroU32>,
    /// Plan no further round once the goal and its tasks have cost this much
    #[arg(long, value_name = "DOLLARS")]
    max_cost: Option<Dollars>,
    /// A task that must be done first, by id or key; may be repeated
    #[arg(long = "parent", value_name = "TASK")]
    parents: Option<Vec<TaskRef>>,
    #[command(flatten)]
    fields: Fields,
}

impl Plan {
    pub fn run(self, cx: &Context) -> Result<()> {
        let goal = input::text_or_stdin(Some(self.goal), "goal")?.unwrap_or_default();
        let spec = self.fields.into_spec(cx)?;
        let spec = Spec { parents: self.parents, verify: self.until.or(spec.verify), ..spec };
        let plan = kb_board::Plan::new(self.yes, self.max_rounds, self.max_cost);
        let id = cx.plan(&goal, spec, plan, Some(".".as_ref()))?.tasks[0].id;
        cx.print_ids([id].into_iter())?;
        if cx.for_person {
            let show = cx.home.command(format_args!("show {id}"));
            output::say(format_args!(
                "the next tick starts its planner; `{show}` then has the plan"
            ));
        }
        Ok(())
    }
}
