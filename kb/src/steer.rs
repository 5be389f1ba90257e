//! The subcommands that apply one rule to some tasks and print them.

use crate::context::Context;
use anyhow::Result;
use kb_board::rules::review;
use kb_board::{Actor, Task, TaskRef, Tx};
use kb_cli::{input, output};

#[derive(clap::Args)]
pub struct Tasks {
    /// Tasks, by id or key, or - for those on stdin [default: $KB_TASK]
    tasks: Vec<String>,
}

impl Tasks {
    pub fn names(&self) -> Result<Vec<TaskRef>> {
        input::task_refs_or_own(&self.tasks)
    }

    pub fn apply(
        &self,
        cx: &Context,
        rule: impl Fn(&Tx, &TaskRef, &Actor) -> kb_board::Result<Task>,
    ) -> Result<()> {
        let tasks = cx.change(&self.names()?, |tx, name| rule(tx, name, &cx.actor))?;
        cx.print_tasks(&tasks)?;
        if cx.for_person && tasks.iter().any(|task| task.run.is_some()) {
            output::say("a running task changes once its worker has gone");
        }
        Ok(())
    }
}

#[derive(clap::Args)]
pub struct Pair {
    /// The task that comes first
    parent: TaskRef,
    /// The tasks that wait for it, or - for those on stdin
    #[arg(required = true)]
    children: Vec<String>,
}

impl Pair {
    pub fn apply(
        self,
        cx: &Context,
        rule: fn(&Tx, &TaskRef, &TaskRef, &Actor) -> kb_board::Result<Task>,
    ) -> Result<()> {
        Tasks { tasks: self.children }.apply(cx, |tx, child, by| rule(tx, &self.parent, child, by))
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
        self.tasks.apply(cx, |tx, name, by| review::reject(tx, name, &reason, by))
    }
}
