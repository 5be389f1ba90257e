//! `kb comment`.

use crate::context::Context;
use anyhow::Result;
use kb_board::invalid;
use kb_cli::input;
use kb_ops::{Remark, view::words};

#[derive(clap::Args)]
pub struct Comment {
    /// The task, by id or key, or - for those on stdin
    task: String,
    /// The comment, or - for stdin
    #[arg(allow_hyphen_values = true)]
    text: String,
    /// Who the comment is from [default: your user name, or the run]
    #[arg(long)]
    author: Option<String>,
    /// Stop its worker now and resume it with the comment, without counting a failure
    #[arg(long)]
    interrupt: bool,
}

impl Comment {
    pub fn run(self, cx: &Context) -> Result<()> {
        if self.task == "-" && self.text == "-" {
            return Err(invalid!("stdin can hold the tasks or the comment, not both").into());
        }
        let names = input::task_refs(&[self.task])?;
        let body = input::text_or_stdin(Some(self.text), "comment")?.unwrap_or_default();
        let remark = Remark { body, author: self.author, interrupts: self.interrupt };
        cx.comment(&names, remark)?
            .iter()
            .try_for_each(|sent| cx.print(sent, words::delivery(sent)))
    }
}
