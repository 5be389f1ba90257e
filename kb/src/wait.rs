//! `kb wait`. It returns when no tick can bring any of the tasks further, so it
//! does not hang on a task whose parent is blocked.

use crate::context::{Context, PAGE};
use crate::list;
use crate::view::{progress::Progress, screen};
use anyhow::{Result, bail};
use kb_board::rules::waiting::{self, Obstacles};
use kb_board::store::TaskFilter;
use kb_board::time::Span;
use kb_board::{Status, Task, TaskId, Tx};
use kb_cli::input;
use kb_host::{linux, sandbox::door};

#[derive(clap::Args)]
pub struct Wait {
    /// Tasks, by id or key, or - for those on stdin [default: all]
    tasks: Vec<String>,
    /// With no tasks named: only this tenant's
    #[arg(long, conflicts_with = "tasks")]
    tenant: Option<String>,
    /// Give up after this long, with exit code 1
    #[arg(long, value_name = "DURATION")]
    timeout: Option<Span>,
}

impl Wait {
    pub fn run(self, cx: &Context) -> Result<()> {
        if door::is_call() && self.tasks.is_empty() {
            return Err(kb_board::invalid!("in a sandbox, name the tasks to wait for").into());
        }
        let names = input::task_refs(&self.tasks)?;
        let mut board = cx.home.open()?;
        let changes = cx.home.changes();
        let deadline = self.timeout.map(|timeout| linux::awake() + timeout.0);
        let ids: Vec<TaskId> =
            board.read(|tx| names.iter().map(|name| cx.look_up_id(tx, name)).collect())?;
        let everything = TaskFilter { tenant: self.tenant.clone(), ..TaskFilter::default() };

        let mut from = 0;
        let mut progress = Progress::of(self.tenant.clone(), ids.clone());
        if ids.is_empty() && door::is_call() {
            return Ok(());
        }
        let timed_out = loop {
            let is_moving = board.read(|tx| {
                if self.tasks.is_empty() {
                    any_moves(tx, &everything)
                } else {
                    one_moves(tx, &ids, &mut from)
                }
            })?;
            if !is_moving || deadline.is_some_and(|deadline| deadline <= linux::awake()) {
                break is_moving;
            }
            if cx.for_person && screen::is_capable() {
                progress.draw(&mut board)?
            } else {
                progress.say(&mut board)?
            }
            changes.wait();
        };
        progress.erase()?;
        board.sync()?;

        let mut unfinished = 0;
        let mut first = None;
        let mut tally = |tasks: &[Task]| {
            // A child's failure is its caller's to judge.
            let counts = |task: &&Task| !task.delegated || !self.tasks.is_empty();
            for task in tasks.iter().filter(counts).filter(|task| task.status != Status::Done) {
                unfinished += 1;
                first.get_or_insert_with(|| task.clone());
            }
            cx.print_tasks(tasks)
        };
        if self.tasks.is_empty() {
            list::pages(&mut board, &everything, &mut tally)?;
        }
        for page in ids.chunks(PAGE as usize) {
            tally(
                &board
                    .read(|tx| page.iter().map(|&id| tx.task(id)).collect::<Result<Vec<_>, _>>())?,
            )?;
        }
        let Some(first) = first else { return Ok(()) };
        let why = match board.read(|tx| waiting::obstacle(tx, &first, &mut Obstacles::new()))? {
            Some((other, status)) if other != first.id => {
                format!("waits for task {other}, which is {status}")
            }
            _ => match first.reason.as_ref().filter(|_| first.status == Status::Landing) {
                Some(reason) => format!("cannot land: {reason}"),
                None => format!("is {}", first.status),
            },
        };
        bail!(
            "{}{unfinished} not done; task {} {why}",
            if timed_out { "timed out with " } else { "" },
            first.id
        )
    }
}

fn moves(tx: &Tx, task: &Task, known: &mut Obstacles) -> kb_board::Result<bool> {
    Ok(!task.status.is_settled() && waiting::obstacle(tx, task, known)?.is_none())
}

/// Starts at `from`, the one that moved last time, so that a long list is not reread at each change.
fn one_moves(tx: &Tx, ids: &[TaskId], from: &mut usize) -> kb_board::Result<bool> {
    let mut known = Obstacles::new();
    for at in (*from..ids.len()).chain(0..*from) {
        if moves(tx, &tx.task(ids[at])?, &mut known)? {
            *from = at;
            return Ok(true);
        }
    }
    Ok(false)
}

fn any_moves(tx: &Tx, filter: &TaskFilter) -> kb_board::Result<bool> {
    let mut known = Obstacles::new();
    for status in [Status::Running, Status::Ready, Status::Landing, Status::Todo] {
        let filter = TaskFilter { statuses: vec![status], ..filter.clone() };
        let mut after = TaskId(0);
        while let Some(task) = tx.tasks(&filter, after, 1)?.pop() {
            if moves(tx, &task, &mut known)? {
                return Ok(true);
            }
            after = task.id;
        }
    }
    Ok(false)
}
