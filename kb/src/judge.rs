//! `kb accept`, `kb reject` and `kb reopen`.

use crate::context::Context;
use crate::steer::Tasks;
use anyhow::Result;
use kb_board::store::TaskFilter;
use kb_board::{Error, Status, Task, TaskRef, invalid};
use kb_cli::{input, output};
use kb_ops::view::Risk;
use kb_ops::view::words::one_line;
use kb_ops::{Change, Terms};

#[derive(clap::Args)]
pub struct Accept {
    #[command(flatten)]
    tasks: Tasks,
    /// Refuse unless the task's work is still this commit
    #[arg(long, value_name = "ID", value_parser = commit_id)]
    commit: Option<String>,
    /// Drop its changes to these files or folders, and check the rest
    #[arg(long, value_name = "PATH", num_args = 1..)]
    without: Vec<String>,
    /// The message of the commit that lands it, or - for stdin
    #[arg(long, short, value_name = "TEXT", allow_hyphen_values = true)]
    message: Option<String>,
    /// Accept each change in review that is proved and has no flag
    #[arg(long, conflicts_with_all = ["tasks", "commit", "without", "message"])]
    proved: bool,
    /// A reviewer's findings, or - for stdin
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
        if self.proved {
            return accept_proved(cx, summary);
        }
        let message = input::text_or_stdin(self.message, "message")?;
        let names = self.tasks.names()?;
        if names.len() > 1 && message.is_some() {
            return Err(invalid!("--message is for one task at a time").into());
        }
        let news = if self.without.is_empty() {
            "with the new commits on its branch"
        } else {
            "without those files"
        };
        let terms = Terms { commit: self.commit, without: self.without, summary, message };
        let tasks = cx.change(&names, Change::Accept(terms))?;
        cx.print_tasks(&tasks)?;
        for task in tasks.iter().filter(|task| task.awaits_check()) {
            output::say(format_args!("task {} goes on once a tick has checked it {news}", task.id));
        }
        Ok(())
    }
}

/// Each is accepted by its commit, so one whose branch has gained anything since its check is left.
fn accept_proved(cx: &Context, summary: Option<String>) -> Result<()> {
    let mut proved = Vec::new();
    let in_review = TaskFilter { statuses: vec![Status::Review], ..TaskFilter::outlines() };
    crate::list::pages(&mut cx.home.open()?, &in_review, |tasks| {
        let is_safe = |task: &&Task| task.reason.is_none() && Risk::of(task) == Some(Risk::Proved);
        for task in tasks.iter().filter(is_safe) {
            let work = task.work.as_ref().filter(|work| work.flags.is_empty());
            proved.extend(work.map(|work| (task.id, work.commit.clone())));
        }
        Ok(())
    })?;
    if proved.is_empty() {
        output::say("nothing in review is proved and has no flag");
    }
    let mut accepted = Vec::new();
    for (id, commit) in proved {
        match cx.change_one(
            TaskRef::Id(id),
            Change::Accept(Terms {
                commit: Some(commit),
                summary: summary.clone(),
                ..Terms::default()
            }),
        ) {
            Ok(task) => accepted.push(task),
            Err(why) if matches!(why.downcast_ref(), Some(Error::Invalid(_))) => {
                output::say(format_args!("task {id} is left: {why}"))
            }
            Err(why) => return Err(why),
        }
    }
    cx.print_tasks(&accepted)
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
