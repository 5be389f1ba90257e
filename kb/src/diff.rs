//! `kb diff`.

use crate::context::Context;
use anyhow::Result;
use kb_cli::{input, output};
use kb_ops::Extent;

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
    /// Of a task that is in review again, show all and not only what is new
    #[arg(long, conflicts_with = "committed")]
    whole: bool,
}

impl Diff {
    pub fn run(self, cx: &Context) -> Result<()> {
        let mut board = cx.home.open()?;
        let extent = match (self.committed, self.whole) {
            (true, _) => Extent::Committed,
            (_, true) => Extent::Whole,
            _ => Extent::ToReview,
        };
        for name in input::task_refs_or_own(&self.tasks)? {
            let kb_ops::Diff { git, from, to, caveat } = cx.diff(&mut board, &name, extent)?;
            caveat.into_iter().for_each(output::say);
            output::of_command(if self.stat {
                git.stat(&from, &to)
            } else {
                git.patch(&from, &to)
            })?;
        }
        Ok(())
    }
}
