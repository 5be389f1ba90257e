//! The subcommands that apply one change to some tasks and print them.

use crate::context::Context;
use anyhow::Result;
use kb_board::TaskRef;
use kb_cli::{input, output};
use kb_ops::Change;

#[derive(clap::Args)]
pub struct Tasks {
    /// Tasks, by id or key, or - for those on stdin [default: $KB_TASK]
    tasks: Vec<String>,
}

impl Tasks {
    pub fn names(&self) -> Result<Vec<TaskRef>> {
        input::task_refs_or_own(&self.tasks)
    }

    pub fn apply(&self, cx: &Context, change: Change) -> Result<()> {
        let tasks = cx.change(&self.names()?, change)?;
        cx.print_tasks(&tasks)?;
        if cx.for_person && tasks.iter().any(|task| task.run.or(task.landing_run()).is_some()) {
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
    pub fn apply(self, cx: &Context, change: fn(TaskRef) -> Change) -> Result<()> {
        Tasks { tasks: self.children }.apply(cx, change(self.parent))
    }
}
