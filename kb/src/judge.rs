//! `kb accept`, `kb reject` and `kb reopen`.

use crate::context::Context;
use crate::steer::Tasks;
use anyhow::Result;
use kb_cli::{input, output};
use kb_ops::Change;
use kb_ops::view::words::one_line;

#[derive(clap::Args)]
pub struct Accept {
    #[command(flatten)]
    tasks: Tasks,
    /// Refuse unless the task's work is still this commit
    #[arg(long, value_name = "ID", value_parser = commit_id)]
    commit: Option<String>,
    /// What you found, or - for stdin
    #[arg(long, allow_hyphen_values = true, value_parser = input::lossy())]
    summary: Option<String>,
}

fn commit_id(text: &str) -> std::result::Result<String, &'static str> {
    if text.len() >= 4 && text.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        Ok(text.to_ascii_lowercase())
    } else {
        Err("give a commit's id, or at least its first four digits")
    }
}

impl Accept {
    pub fn run(self, cx: &Context) -> Result<()> {
        let summary = input::text_or_stdin(self.summary, "summary")?;
        let tasks =
            cx.change(&self.tasks.names()?, Change::Accept { commit: self.commit, summary })?;
        cx.print_tasks(&tasks)?;
        for task in tasks.iter().filter(|task| task.awaits_check()) {
            output::say(format_args!(
                "the branch of task {} has new commits; it moves on once a tick has checked them",
                task.id
            ));
        }
        Ok(())
    }
}

#[derive(clap::Args)]
pub struct Reject {
    #[command(flatten)]
    tasks: Tasks,
    /// What the next attempt should change, or - for stdin
    #[arg(long, allow_hyphen_values = true)]
    reason: String,
}

impl Reject {
    pub fn run(self, cx: &Context) -> Result<()> {
        let reason = input::text_or_stdin(Some(self.reason), "reason")?.unwrap_or_default();
        self.tasks.apply(cx, Change::Reject(reason))
    }
}

#[derive(clap::Args)]
pub struct Reopen {
    #[command(flatten)]
    tasks: Tasks,
    /// What the next attempt should change, or - for stdin
    #[arg(long, allow_hyphen_values = true)]
    reason: Option<String>,
}

impl Reopen {
    pub fn run(self, cx: &Context) -> Result<()> {
        let reason = input::text_or_stdin(self.reason, "reason")?;
        for reopened in cx.reopen(&self.tasks.names()?, reason.as_deref())? {
            let task = &reopened.task;
            let mut told =
                format!("task {} is {}: {}", task.id, task.status, one_line(&task.title));
            if !reopened.started_children.is_empty() {
                let ids: Vec<_> =
                    reopened.started_children.iter().map(ToString::to_string).collect();
                told += &format!(
                    "\nThese children had started from its old work, and get the new only if they run again: {}",
                    ids.join(", ")
                );
            }
            cx.print(&reopened, told)?;
        }
        Ok(())
    }
}
