//! `kb diff`.

use crate::context::Context;
use crate::view::{
    patch,
    screen::{Screen, Tone},
};
use anyhow::Result;
use kb_board::{RunId, TaskRef, invalid};
use kb_cli::{input, output};
use kb_ops::Extent;
use kb_ops::view::words::one_line;
use std::io::IsTerminal;

#[derive(clap::Args)]
pub struct Diff {
    /// Tasks, by id or key, or - for those on stdin [default: $KB_TASK]
    tasks: Vec<String>,
    /// Print only the files and their counts
    #[arg(long)]
    stat: bool,
    /// Leave out what is not on the task's branch
    #[arg(long)]
    committed: bool,
    /// Show the whole change of a task that is in review again, and not only what is new
    #[arg(long, conflicts_with = "committed")]
    whole: bool,
    /// Show only what has changed since a person last accepted or rejected it
    #[arg(long, conflicts_with_all = ["committed", "whole"])]
    since_review: bool,
    /// Show the change as the run with this id left it
    #[arg(long, conflicts_with_all = ["committed", "whole", "since_review"])]
    run: Option<RunId>,
}

impl Diff {
    pub fn run(self, cx: &Context) -> Result<()> {
        let mut board = cx.home.open()?;
        let extent = match (self.committed, self.whole) {
            (true, _) => Extent::Committed,
            (_, true) => Extent::Whole,
            _ if self.since_review => Extent::SinceReview,
            _ => Extent::ToReview,
        };
        let names = match self.run {
            Some(run) if self.tasks.is_empty() => {
                let task = board.read(|tx| tx.task_of(run))?;
                vec![TaskRef::Id(task.ok_or_else(|| invalid!("there is no run {run}"))?)]
            }
            _ => input::task_refs_or_own(&self.tasks)?,
        };
        let is_terminal = std::io::stdout().is_terminal();
        for name in &names {
            let diff = match self.run {
                Some(run) => {
                    board.read(|tx| tx.chosen_run(tx.named(name)?.id, Some(run)))?;
                    cx.diff_of_run(&mut board, run)?
                }
                None => cx.diff(&mut board, name, extent)?,
            };
            // `git apply` passes over a heading.
            if is_terminal || names.len() > 1 {
                let task = board.read(|tx| tx.in_brief(name))?;
                let mut heading = Screen::default();
                heading.line(&[
                    (Tone::Of(task.status), &format!("Task {}: ", task.id)),
                    (Tone::Strong, &one_line(&task.title)),
                ]);
                heading.print()?;
            }
            diff.caveat.iter().for_each(output::say);
            if self.stat {
                output::of_command(diff.git.stat(&diff.from, &diff.to))?;
            } else if is_terminal {
                output::bytes(patch::painted(&diff.text(u64::MAX)?.0).as_bytes())?;
            } else {
                output::of_command(diff.git.patch(&diff.from, &diff.to))?;
            }
        }
        Ok(())
    }
}
