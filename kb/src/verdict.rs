//! `kb complete` and `kb block`.

use crate::context::Context;
use anyhow::Result;
use kb_board::{Verdict, VerdictKind};
use kb_cli::{input, output};

#[derive(clap::Args)]
pub struct Complete {
    /// Tasks, by id or key, or - for those on stdin [default: the run's own]
    tasks: Vec<String>,
    /// What was done, or - for stdin [default: the last lines of stdout]
    #[arg(long, allow_hyphen_values = true, value_parser = input::lossy())]
    summary: Option<String>,
    /// JSON for the tasks that wait on this one, or - for stdin
    #[arg(long, value_name = "JSON")]
    metadata: Option<String>,
}

impl Complete {
    pub fn run(self, cx: &Context) -> Result<()> {
        let text = input::text_or_stdin(self.summary, "summary")?;
        let verdict = Verdict {
            kind: VerdictKind::Completed,
            text,
            metadata: input::json_or_stdin(self.metadata, "metadata")?,
            options: Vec::new(),
        };
        run(cx, &self.tasks, verdict)
    }
}

#[derive(clap::Args)]
pub struct Block {
    /// Tasks, by id or key, or - for those on stdin [default: the run's own]
    tasks: Vec<String>,
    /// What the task needs, or - for stdin
    #[arg(long, allow_hyphen_values = true, value_parser = input::lossy())]
    reason: String,
    /// An answer to choose from; may be repeated
    #[arg(long = "option", allow_hyphen_values = true, value_name = "TEXT", value_parser = input::lossy())]
    options: Vec<String>,
}

impl Block {
    pub fn run(self, cx: &Context) -> Result<()> {
        let text = input::text_or_stdin(Some(self.reason), "reason")?;
        run(
            cx,
            &self.tasks,
            Verdict { options: self.options, ..Verdict::new(VerdictKind::Blocked, text) },
        )
    }
}

fn run(cx: &Context, tasks: &[String], verdict: Verdict) -> Result<()> {
    let names = if tasks.is_empty() { None } else { Some(input::task_refs(tasks)?) };
    let tasks = cx.give_verdict(names, verdict)?;
    if output::is_in_run() { Ok(()) } else { cx.print_tasks(&tasks) }
}
