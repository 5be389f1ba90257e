//! `kb comment`.

use crate::context::Context;
use anyhow::Result;
use kb_board::invalid;

use kb_cli::input;

#[derive(clap::Args)]
pub struct Comment {
    /// The task, by id or key, or - for those on stdin
    task: String,
    /// The comment, or - for stdin
    #[arg(allow_hyphen_values = true)]
    text: String,
    /// [default: your user name, or the run]
    #[arg(long)]
    author: Option<String>,
}

impl Comment {
    pub fn run(self, cx: &Context) -> Result<()> {
        if self.task == "-" && self.text == "-" {
            return Err(invalid!("stdin can hold the tasks or the comment, not both").into());
        }
        let names = input::task_refs(&[self.task])?;
        let body = input::text_or_stdin(Some(self.text), "comment")?.unwrap_or_default();
        let comments = cx.comment(&names, &body, self.author)?;
        comments.iter().try_for_each(|comment| {
            cx.print(comment, format_args!("Commented on task {}.", comment.task))
        })
    }
}
