//! `kb gc`, the only thing in kb that deletes.
//!
//! Each path is built from the board's directory and a number, never from
//! anything that a user or a worker wrote. At any doubt, all of a task's files
//! are kept and the reason is printed.

mod checks;
mod ignored;
mod landed;
mod projects;
mod sweep;
mod variables;

use crate::context::Context;
use anyhow::{Result, ensure};
use kb_board::limits::Size;
use kb_board::rules::access::{Action, authorize};
use kb_board::rules::archive::{self, Needed};
use kb_board::time::{Span, Time};
use kb_board::{Board, Error, Task, TaskId, TaskRef, Tx, invalid};
use kb_cli::{Quiet, input, output};
use kb_host::linux;
use serde_json::json;
use std::collections::BTreeSet;
use std::path::PathBuf;
use sweep::Sweep;

#[derive(clap::Args)]
pub struct Gc {
    /// Only these tasks, whatever their age: ids, keys, or - for those on stdin
    #[arg(value_name = "TASK")]
    tasks: Vec<String>,
    /// Only tasks that last changed at least this long ago
    #[arg(long, value_name = "DURATION", required_unless_present_any = ["landed", "ignored", "tasks", "dry_run"])]
    older_than: Option<Span>,
    /// Delete only the files that git ignores, such as node_modules
    #[arg(long, conflicts_with = "landed")]
    ignored: bool,
    /// Delete the workspaces, branches and refs of the tasks that have landed, and keep their logs
    #[arg(long)]
    landed: bool,
    /// For the tick: only the tasks whose `gc_after` has passed
    #[arg(long, hide = true, requires = "landed")]
    due: bool,
    /// Say what would be deleted and how big it is, and delete nothing
    #[arg(long)]
    dry_run: bool,
}

/// What has gone of one task.
#[derive(Default)]
struct Collected {
    paths: Vec<PathBuf>,
    bytes: u64,
    branch: Option<String>,
    /// How many of kb's refs.
    refs: usize,
    /// The commit that holds what its workspace had beyond its branch.
    commit: Option<String>,
    /// What stays all the same, each with the reason.
    kept: Vec<String>,
}

struct Collection<'a> {
    cx: &'a Context,
    args: &'a Gc,
    sweep: Sweep<'a>,
    cutoff: Time,
    needed: Needed,
}

impl Gc {
    pub fn run(self, cx: &Context) -> Result<()> {
        let mut board = cx.home.open()?;
        board.read(|tx| authorize(tx, &cx.actor, Action::Collect, None))?;
        let named = self.named(&mut board)?;
        let now = board.read(|tx| Ok(tx.now.wall))?;
        let cutoff = self.older_than.map_or(Time(i64::MAX), |age| now - age.0);
        let sweep = Sweep::new(&cx.home, &mut board, self.dry_run)?;
        let bytes = if self.landed {
            let config = cx.home.config()?;
            let has_waited = |task: &Task| {
                let after = config.profile_for(task.assignee.as_deref(), task).gc_after;
                after.zip(task.landed.as_ref()).is_some_and(|(wait, own)| own.at + wait.0 <= now)
            };
            let is_due = &|task: &Task| {
                task.updated_at <= cutoff
                    && (self.tasks.is_empty() || named.contains(&task.id))
                    && (!self.due || has_waited(task))
            };
            landed::Collector { cx, sweep: &sweep, is_due }.run(&mut board)?
        } else {
            self.collect_finished(cx, &mut board, sweep, cutoff, named)?
        };
        if cx.for_person && bytes == 0 {
            output::say("found no files to delete");
        } else if cx.for_person {
            output::say(format_args!("{} {} in all", verb(self.dry_run), Size(bytes)));
        }
        Ok(())
    }

    /// The tasks of the command line. Each must be finished.
    fn named(&self, board: &mut Board) -> Result<BTreeSet<TaskId>> {
        let mut ids = BTreeSet::new();
        for name in input::task_refs(&self.tasks)? {
            let Task { id, status, .. } = board.read(|tx| tx.named(&name))?;
            if !status.is_final() {
                return Err(invalid!(
                    "task {id} is {status}; finish or cancel it before its files go"
                )
                .into());
            }
            ids.insert(id);
        }
        Ok(ids)
    }

    /// Returns the bytes freed.
    fn collect_finished(
        &self,
        cx: &Context,
        board: &mut Board,
        sweep: Sweep,
        cutoff: Time,
        named: BTreeSet<TaskId>,
    ) -> Result<u64> {
        let ids = if self.tasks.is_empty() { sweep::owners(&cx.home, board)? } else { named };
        let finished = finished_among(board, ids)?;
        let needed =
            if finished.is_empty() { Needed::default() } else { board.read(Needed::find)? };
        let collection = Collection { cx, args: self, sweep, cutoff, needed };
        let mut bytes = 0;
        for id in finished {
            match collection.take(board, id) {
                Ok(freed) => bytes += freed,
                Err(why) => keep_because(cx, id, why)?,
            }
        }
        if !self.ignored && self.tasks.is_empty() {
            let age = self.older_than.map(|age| age.0).unwrap_or_default();
            bytes += checks::remove_idle(cx, &collection.sweep, age)?;
            bytes += projects::remove_idle(cx, &collection.sweep, age)?;
            if !self.dry_run {
                variables::remove_unused(cx, board, cutoff)?;
            }
        }
        if !self.dry_run
            && let Err(why) = board.compact()
        {
            output::say(format_args!("board.db could not be made smaller: {why}"));
        }
        Ok(bytes)
    }
}

/// A delegated task comes first, since its clone may be of its caller's clone.
fn finished_among(board: &mut Board, ids: BTreeSet<TaskId>) -> Result<Vec<TaskId>> {
    let mut chosen = BTreeSet::new();
    for id in ids {
        let task = board.read(|tx| tx.find_in_brief(&TaskRef::Id(id)))?;
        chosen.extend(task.filter(|task| task.status.is_final()).map(|task| (!task.delegated, id)));
    }
    Ok(chosen.into_iter().map(|(_, id)| id).collect())
}

/// Says why a task's files stay. An error of the board, or of the output, ends the whole command.
fn keep_because(cx: &Context, id: TaskId, why: anyhow::Error) -> Result<()> {
    let is_fatal = |error: &Error| !matches!(error, Error::Unreadable { .. });
    if why.is::<Quiet>() || why.downcast_ref().is_some_and(is_fatal) {
        return Err(why);
    }
    cx.print(
        json!({"kind": "kept", "task": id, "reason": format!("{why:#}")}),
        format_args!("task {id}: kept, because {why:#}"),
    )
}

impl Collection<'_> {
    /// Returns how many bytes that frees.
    fn take(&self, board: &mut Board, id: TaskId) -> Result<u64> {
        if self.survey(board, id)?.1.is_empty() {
            return Ok(0);
        }
        // It may have been reopened meanwhile.
        let _lock = self.cx.home.lock_for_deleting(id)?;
        let (task, paths) = self.survey(board, id)?;
        if paths.is_empty() {
            return Ok(0);
        }
        // A power cut must not bring back a task whose files are gone.
        board.sync()?;
        if self.args.ignored {
            return ignored::take(self.cx, &self.sweep, id);
        }
        let bytes = paths.iter().map(|path| linux::disk_usage(path)).sum();
        let commit = self.sweep.collect(&task, &paths)?;
        if !self.sweep.dry_run {
            board.write(|tx| archive::note_collected(tx, id, commit.as_deref()))?;
        }
        let collected = Collected { paths, bytes, commit, ..Collected::default() };
        collected.print(self.cx, id, self.sweep.dry_run).map(|()| bytes)
    }

    /// The task, and those of its files that are to go.
    fn survey(&self, board: &mut Board, id: TaskId) -> Result<(Task, Vec<PathBuf>)> {
        let task = board.read(|tx| tx.outline(id))?;
        let paths = if !task.status.is_final() || task.updated_at > self.cutoff {
            Vec::new()
        } else if self.args.ignored {
            sweep::existing(vec![self.cx.home.worktree(id)])
        } else if board.read(|tx| self.needed.has(tx, id))? {
            ensure!(self.args.tasks.is_empty(), "an open task depends on it");
            Vec::new()
        } else {
            board.read(|tx| self.all_files(tx, &task))?
        };
        Ok((task, paths))
    }

    fn all_files(&self, tx: &Tx, task: &Task) -> kb_board::Result<Vec<PathBuf>> {
        let home = &self.cx.home;
        let runs = tx.all_runs(task.id)?;
        let mut paths = self.sweep.workspace_of(task.id);
        paths.push(home.attachments(task.id));
        paths.extend(runs.iter().map(|run| home.run_dir(run.id).path().to_owned()));
        Ok(sweep::existing(paths))
    }
}

impl Collected {
    fn is_empty(&self) -> bool {
        self.paths.is_empty() && self.branch.is_none() && self.refs == 0
    }

    fn print(&self, cx: &Context, id: TaskId, dry_run: bool) -> Result<()> {
        let Self { paths, bytes, branch, refs, commit, kept } = self;
        let mut names = Vec::from_iter(paths.iter().map(|path| path.display().to_string()));
        names.extend(branch.iter().map(|name| format!("the branch {name}")));
        names.extend((*refs > 0).then(|| format!("{refs} of kb's refs")));
        let record = json!({
            "kind": "collected", "task": id, "paths": paths, "branch": branch, "refs": refs,
            "commit": commit, "kept": kept, "bytes": bytes, "dry_run": dry_run,
        });
        let (verb, names) = (verb(dry_run), names.join(", "));
        let kept = String::from_iter(kept.iter().map(|what| format!("; kept {what}")));
        let saved = commit.as_ref().map_or(String::new(), |commit| {
            format!("; saved the files that its branch lacked as commit {commit}")
        });
        cx.print(record, format_args!("task {id}: {verb} {names} ({}){saved}{kept}", Size(*bytes)))
    }
}

fn verb(dry_run: bool) -> &'static str {
    if dry_run { "would delete" } else { "deleted" }
}
