//! `kb diff`.

use crate::context::Context;
use anyhow::Result;
use kb_cli::{input, output};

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
}

impl Diff {
    pub fn run(self, cx: &Context) -> Result<()> {
        let mut board = cx.home.open()?;
        for name in input::task_refs_or_own(&self.tasks)? {
            let kb_ops::Diff { git, from, to, caveat } =
                cx.diff(&mut board, &name, self.committed)?;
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
