//! `kb answer`.

use crate::context::Context;
use anyhow::Result;
use kb_board::TaskRef;
use kb_cli::input;
use kb_ops::Change;

#[derive(clap::Args)]
pub struct Answer {
    /// The task, by id or key
    task: TaskRef,
    /// The answer, the number of an option, or - for stdin
    #[arg(allow_hyphen_values = true)]
    text: String,
}

impl Answer {
    pub fn run(self, cx: &Context) -> Result<()> {
        let text = input::text_or_stdin(Some(self.text), "answer")?.unwrap_or_default();
        cx.print_tasks(&[cx.change_one(self.task, Change::Answer(text))?])
    }
}
