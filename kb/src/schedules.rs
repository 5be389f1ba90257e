//! `kb schedules`.

use crate::context::Context;
use anyhow::Result;
use kb_board::Schedule;
use kb_board::rules::schedule;
use kb_cli::output;
use kb_ops::view::words::one_line;

#[derive(clap::Args)]
pub struct Schedules {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Make no occurrence until it is resumed
    #[command(after_help = "Example:\n  kb schedules pause weekly")]
    Pause(Name),
    /// Make occurrences again, from its next time on
    #[command(after_help = "Example:\n  kb schedules resume weekly")]
    Resume(Name),
    /// Make no more occurrences
    #[command(after_help = "Example:\n  kb schedules remove weekly")]
    Remove(Name),
}

#[derive(clap::Args)]
struct Name {
    /// The key that it was added with
    key: String,
}

impl Schedules {
    pub fn run(self, cx: &Context) -> Result<()> {
        let mut board = cx.home.open()?;
        let changed = match &self.action {
            Some(Action::Pause(name)) => {
                board.write(|tx| schedule::set_paused(tx, &name.key, true, &cx.actor))?
            }
            Some(Action::Resume(name)) => {
                board.write(|tx| schedule::set_paused(tx, &name.key, false, &cx.actor))?
            }
            Some(Action::Remove(name)) => {
                let removed = board.write(|tx| schedule::remove(tx, &name.key, &cx.actor))?;
                return cx.print(&removed, format_args!("Removed {}.", one_line(&removed.key)));
            }
            None => {
                let all = board.read(|tx| tx.schedules())?;
                if all.is_empty() && cx.for_person {
                    output::say("no recurring tasks; `kb add --every` makes one");
                }
                return all.iter().try_for_each(|schedule| print(cx, schedule));
            }
        };
        print(cx, &changed)
    }
}

pub fn print(cx: &Context, schedule: &Schedule) -> Result<()> {
    let Schedule { key, every, zone, next_at, last_task, task } = schedule;
    let facts = [
        Some(format!("{every} in {}", zone.as_deref().unwrap_or("local time"))),
        Some(next_at.map_or("paused".into(), |time| format!("next at {}", time.local()))),
        last_task.map(|id| format!("last was task {id}")),
    ];
    let facts = facts.into_iter().flatten().collect::<Vec<_>>().join("; ");
    cx.print(schedule, format_args!("{}: {}\n  {facts}", one_line(key), one_line(&task.title)))
}
