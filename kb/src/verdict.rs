//! `kb complete` and `kb block`.

use crate::context::Context;
use anyhow::Result;
use kb_board::rules::verdict;
use kb_board::{Error, Lease, Task, TaskRef, Verdict, VerdictKind};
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
}

impl Block {
    pub fn run(self, cx: &Context) -> Result<()> {
        let text = input::text_or_stdin(Some(self.reason), "reason")?;
        run(cx, &self.tasks, Verdict { kind: VerdictKind::Blocked, text, metadata: None })
    }
}

fn run(cx: &Context, tasks: &[String], verdict: Verdict) -> Result<()> {
    let names = Some(input::task_refs(tasks)?).filter(|_| !tasks.is_empty());
    let tasks = give(cx, names, verdict)?;
    if output::is_in_run() { Ok(()) } else { cx.print_tasks(&tasks) }
}

/// With no `names`, the verdict is on the task of the run that asks.
pub fn give(cx: &Context, names: Option<Vec<TaskRef>>, verdict: Verdict) -> Result<Vec<Task>> {
    verdict.check()?;
    let names: Vec<Option<TaskRef>> =
        names.map_or(vec![None], |names| names.into_iter().map(Some).collect());
    let give = |tx: &kb_board::Tx| {
        names
            .iter()
            .map(|name| verdict::give(tx, name.as_ref(), verdict.clone(), &cx.actor))
            .collect()
    };
    let result = cx.home.open().and_then(|mut board| board.write(give));
    let Some(lease) = cx.actor.lease() else { return Ok(result?) };
    let is_kept =
        matches!(result, Err(Error::Unavailable(_) | Error::Unusable(_) | Error::Impossible(_)))
            && keep(cx, lease, &names, &verdict);
    cx.home.wake_pipe(lease.run).wake();
    match result {
        Err(error) if is_kept => Err(anyhow::Error::new(error)
            .context("your verdict is kept in the run's files, and counts if you exit now")),
        result => Ok(result?),
    }
}

/// Otherwise a worker that blocks during an outage and then exits 0 would complete its task.
fn keep(cx: &Context, lease: &Lease, names: &[Option<TaskRef>], verdict: &Verdict) -> bool {
    let dir = cx.home.run_dir(lease.run);
    let plan = dir.plan().read().filter(|plan| plan.lease == *lease);
    let is_own =
        plan.is_some_and(|plan| matches!(names, [None]) || names == [Some(TaskRef::Id(plan.task))]);
    is_own && dir.unsent_verdict().write_synced(verdict).is_ok()
}
