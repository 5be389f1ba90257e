//! `kb gc`, the only thing in kb that deletes.
//!
//! Each path is built from the board's directory and a number, never from
//! anything that a user or a worker wrote. At any doubt, all of a task's files
//! are kept and the reason is printed.

mod checks;
mod ignored;
mod landing;
mod projects;
mod sweep;
mod variables;

use crate::context::Context;
use crate::list;
use anyhow::{Result, ensure};
use kb_board::limits::Size;
use kb_board::rules::access::{Action, authorize};
use kb_board::rules::archive::{self, Needed};
use kb_board::store::TaskFilter;
use kb_board::time::{Span, Time};
use kb_board::{Board, Error, Status, Task, TaskId, TaskRef, Tx, invalid};
use kb_cli::{Quiet, input, output};
use kb_host::linux;
use landing::Branches;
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
    /// Only the files that git ignores, such as node_modules
    #[arg(long, conflicts_with = "landed")]
    ignored: bool,
    /// Only the workspaces of tasks that have landed, and the branches that kb made for them
    #[arg(long)]
    landed: bool,
    /// Say what would be deleted and how big it is, and delete nothing
    #[arg(long)]
    dry_run: bool,
}

/// What goes of one task.
#[derive(Default)]
struct Deletions {
    paths: Vec<PathBuf>,
    /// With its tip.
    branch: Option<(String, String)>,
}

impl Deletions {
    fn is_empty(&self) -> bool {
        self.paths.is_empty() && self.branch.is_none()
    }
}

struct Collection<'a> {
    cx: &'a Context,
    args: &'a Gc,
    sweep: Sweep<'a>,
    cutoff: Time,
    needed: Needed,
    /// With `--landed`.
    branches: Option<Branches>,
}

impl Gc {
    pub fn run(self, cx: &Context) -> Result<()> {
        let mut board = cx.home.open()?;
        board.read(|tx| authorize(tx, &cx.actor, Action::Collect, None))?;
        let finished = self.choose(cx, &mut board)?;
        let now = board.read(|tx| Ok(tx.now.wall))?;
        let collection = Collection {
            cx,
            args: &self,
            sweep: Sweep::new(&cx.home, &mut board, self.dry_run)?,
            cutoff: self.older_than.map_or(Time(i64::MAX), |age| now - age.0),
            needed: if finished.is_empty() {
                Needed::default()
            } else {
                board.read(Needed::find)?
            },
            branches: self.landed.then(|| Branches::in_use(&mut board)).transpose()?,
        };
        let mut bytes = 0;
        for id in finished {
            bytes += collection.take(&mut board, id)?;
        }
        if !self.landed && !self.ignored && self.tasks.is_empty() {
            let age = self.older_than.map(|age| age.0).unwrap_or_default();
            bytes += checks::remove_idle(cx, &collection.sweep, age)?;
            bytes += projects::remove_idle(cx, &collection.sweep, age)?;
            if !self.dry_run {
                variables::remove_unused(cx, &mut board, collection.cutoff)?;
            }
        }
        if cx.for_person {
            output::say(format_args!("{} {} in all", verb(self.dry_run), Size(bytes)));
        }
        if !self.dry_run
            && let Err(why) = board.compact()
        {
            output::say(format_args!("board.db could not be made smaller: {why}"));
        }
        Ok(())
    }

    /// A delegated task comes first, since its clone may be of its caller's clone.
    fn choose(&self, cx: &Context, board: &mut Board) -> Result<Vec<TaskId>> {
        let mut chosen = BTreeSet::new();
        for name in input::task_refs(&self.tasks)? {
            let task = board.read(|tx| tx.named(&name))?;
            if !task.status.is_final() {
                let Task { id, status, .. } = task;
                return Err(invalid!(
                    "task {id} is {status}; finish or cancel it before its files go"
                )
                .into());
            }
            chosen.insert((!task.delegated, task.id));
        }
        if self.tasks.is_empty() && !self.landed {
            for id in sweep::owners(&cx.home, board)? {
                let task = board.read(|tx| tx.find_in_brief(&TaskRef::Id(id)))?;
                chosen.extend(
                    task.filter(|task| task.status.is_final()).map(|task| (!task.delegated, id)),
                );
            }
        } else if self.tasks.is_empty() {
            // A branch can outlast all of its task's files.
            let statuses = vec![Status::Done, Status::Cancelled];
            let finished = TaskFilter { statuses, with_archived: true, ..TaskFilter::outlines() };
            list::pages(board, &finished, |tasks| {
                chosen.extend(tasks.iter().map(|task| (!task.delegated, task.id)));
                Ok(())
            })?;
        }
        Ok(chosen.into_iter().map(|(_, id)| id).collect())
    }
}

impl Collection<'_> {
    /// Returns how many bytes that frees.
    fn take(&self, board: &mut Board, id: TaskId) -> Result<u64> {
        match self.try_to_take(board, id) {
            Ok(bytes) => Ok(bytes),
            Err(why)
                if why.is::<Quiet>()
                    || why
                        .downcast_ref()
                        .is_some_and(|error| !matches!(error, Error::Unreadable { .. })) =>
            {
                Err(why)
            }
            Err(why) => {
                self.cx.print(
                    json!({"kind": "kept", "task": id, "reason": format!("{why:#}")}),
                    format_args!("task {id}: kept, because {why:#}"),
                )?;
                Ok(0)
            }
        }
    }

    fn try_to_take(&self, board: &mut Board, id: TaskId) -> Result<u64> {
        if self.survey(board, id)?.1.is_empty() {
            return Ok(0);
        }
        // It may have been reopened meanwhile.
        let _lock = self.cx.home.lock_for_deleting(id)?;
        let (task, mut deletions) = self.survey(board, id)?;
        if deletions.is_empty() {
            return Ok(0);
        }
        // A power cut must not bring back a task whose files are gone.
        board.sync()?;
        if self.args.ignored {
            return ignored::take(self.cx, &self.sweep, id);
        }
        let bytes = deletions.paths.iter().map(|path| linux::disk_usage(path)).sum();
        let commit = self.delete(board, &task, &mut deletions)?;
        if !deletions.is_empty() {
            self.tell(id, &deletions, commit, bytes)?;
        }
        Ok(bytes)
    }

    fn survey(&self, board: &mut Board, id: TaskId) -> Result<(Task, Deletions)> {
        let task = board.read(|tx| tx.outline(id))?;
        let mut deletions = Deletions::default();
        if !task.status.is_final() || task.updated_at > self.cutoff {
            return Ok((task, deletions));
        }
        if self.args.ignored {
            deletions.paths = sweep::existing(vec![self.cx.home.worktree(id)]);
        } else if let Some(branches) = &self.branches {
            if task.landed.is_some() {
                deletions.paths = sweep::existing(self.sweep.workspace_of(id));
                deletions.branch = branches.spent(&task)?;
            }
        } else if board.read(|tx| self.needed.has(tx, id))? {
            ensure!(self.args.tasks.is_empty(), "an open task depends on it");
        } else {
            deletions.paths = board.read(|tx| self.all_files(tx, &task))?;
        }
        Ok((task, deletions))
    }

    fn all_files(&self, tx: &Tx, task: &Task) -> kb_board::Result<Vec<PathBuf>> {
        let home = &self.cx.home;
        let runs = tx.all_runs(task.id)?;
        let mut paths = self.sweep.workspace_of(task.id);
        paths.push(home.attachments(task.id));
        paths.extend(runs.iter().map(|run| home.run_dir(run.id).path().to_owned()));
        Ok(sweep::existing(paths))
    }

    /// A branch that turns out to be in use is taken out of `deletions`.
    fn delete(
        &self,
        board: &mut Board,
        task: &Task,
        deletions: &mut Deletions,
    ) -> Result<Option<String>> {
        let commit = self.sweep.collect(task, &deletions.paths)?;
        if self.sweep.dry_run {
            return Ok(None);
        }
        if self.branches.is_none() {
            board.write(|tx| archive::note_collected(tx, task.id, commit.as_deref()))?;
            return Ok(commit);
        }
        if let Some((_, tip)) = &deletions.branch
            && !landing::remove_branch(task, tip)?
        {
            deletions.branch = None;
        }
        if !deletions.is_empty() {
            let branch = deletions.branch.as_ref().map(|(name, _)| name.as_str());
            board.write(|tx| archive::note_freed(tx, task.id, commit.as_deref(), branch))?;
        }
        Ok(commit)
    }

    fn tell(
        &self,
        id: TaskId,
        deletions: &Deletions,
        commit: Option<String>,
        bytes: u64,
    ) -> Result<()> {
        let dry_run = self.sweep.dry_run;
        let branch = deletions.branch.as_ref().map(|(name, _)| name);
        let paths = deletions.paths.iter().map(|path| path.display().to_string());
        let names: Vec<_> = paths.chain(branch.map(|name| format!("the branch {name}"))).collect();
        self.cx.print(
json!({
                "kind": "collected", "task": id, "paths": deletions.paths, "branch": branch,
                "commit": commit, "bytes": bytes, "dry_run": dry_run,
}),
format_args!("task {id}: {} {} ({})", verb(dry_run), names.join(", "), Size(bytes)),
)
    }
}

fn verb(dry_run: bool) -> &'static str {
    if dry_run { "would delete" } else { "deleted" }
}
