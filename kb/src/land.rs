//! `kb land`.

use crate::context::Context;
use anyhow::Result;
use kb_board::{LandMethod, Status, text};
use kb_cli::{input, output};
use kb_ops::land::{Choice, Forecast, Prospect};
use kb_ops::view::words::one_line;

pub const EXAMPLES: &str = "Examples:
  kb land --dry-run
  kb land 7 8 --onto main && kb run --until-idle

It accepts a task that is in review. A tick does the landing.";

#[derive(clap::Args)]
pub struct Land {
    /// Tasks, by id or key, or - for those on stdin
    #[arg(required_unless_present = "dry_run")]
    tasks: Vec<String>,
    /// The target [default: the task's `land`, or the branch that it was built on]
    #[arg(long, allow_hyphen_values = true, value_name = "BRANCH")]
    onto: Option<String>,
    /// squash, merge, rebase or pr [default: the profile's `land_method`]
    #[arg(long)]
    method: Option<LandMethod>,
    /// Say what would land and what conflicts; with no tasks, of all in review or landing
    #[arg(long)]
    dry_run: bool,
}

impl Land {
    pub fn run(self, cx: &Context) -> Result<()> {
        let names = input::task_refs(&self.tasks)?;
        if names.is_empty() && !self.tasks.is_empty() {
            return Ok(());
        }
        let choice = Choice { onto: self.onto, method: self.method };
        if self.dry_run {
            let forecasts = cx.foresee_landing(&names, &choice)?;
            if forecasts.is_empty() {
                output::say("nothing waits to land");
            }
            return forecasts
                .iter()
                .try_for_each(|forecast| cx.print(forecast, sentence(forecast)));
        }
        let queued = cx.land(&names, &choice)?;
        cx.print_tasks(&queued.tasks)?;
        queued.warnings.iter().for_each(output::say);
        if cx.for_person && queued.tasks.iter().any(|task| task.status != Status::Done) {
            let tick = cx.home.command("run --until-idle");
            output::say(format_args!("the next tick does the landing; with no timer, `{tick}`"));
        }
        Ok(())
    }
}

fn sentence(forecast: &Forecast) -> String {
    let Forecast { task, target, check, files, .. } = forecast;
    let prospect = match forecast.prospect {
        Prospect::Lands if forecast.method == LandMethod::Pr => {
            format!("would be proposed for {target}")
        }
        Prospect::Lands => match check {
            Some(check) => format!("would land on {target}, if `{check}` passes"),
            None => format!("would land on {target}, with no check"),
        },
        Prospect::Landed => format!("is on {target} already"),
        Prospect::Conflicts => format!("conflicts in {}", text::listed(files, 10)),
        Prospect::Waits => {
            format!("would wait: {}", forecast.reason.as_deref().unwrap_or_default())
        }
    };
    format!("task {task} ({}) {}", one_line(&forecast.title), one_line(&prospect))
}
