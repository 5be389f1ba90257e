//! `kb gc`, the only thing in kb that deletes.
//!
//! Each path is built from the board's directory and a number, never from
//! anything that a user or a worker wrote. At any doubt, all of a task's files
//! are kept and the reason is printed.

mod landing;
mod sweep;

use crate::context::Context;
use crate::list;
use anyhow::Result;
use kb_board::rules::access::{Action, authorize};
use kb_board::rules::archive;
use kb_board::store::TaskFilter;
use kb_board::time::{Span, Time};
use kb_board::{Board, Error, Status, Task, TaskId, Tx};
use kb_host::linux;
use landing::Branches;
use serde_json::json;
use std::path::PathBuf;
use sweep::Sweep;

#[derive(clap::Args)]
pub struct Gc {
    /// Only tasks that last changed at least this long ago
    #[arg(long, value_name = "DURATION", required_unless_present = "landed")]
    older_than: Option<Span>,
    /// Only the workspaces of tasks that have landed, and the branches that kb made for them
    #[arg(long)]
    landed: bool,
    /// Say what would be deleted, and delete nothing
    #[arg(long)]
    dry_run: bool,
}

/// What goes of one task.
#[derive(Default)]
struct Spoils {
    paths: Vec<PathBuf>,
    /// With its tip.
    branch: Option<(String, String)>,
}

impl Spoils {
    fn is_empty(&self) -> bool {
        self.paths.is_empty() && self.branch.is_none()
    }
}

struct Collection<'a> {
    cx: &'a Context,
    sweep: Sweep<'a>,
    cutoff: Time,
    /// With `--landed`.
    branches: Option<Branches>,
}

impl Gc {
    pub fn run(self, cx: &Context) -> Result<()> {
        let mut board = cx.home.open()?;
        board.read(|tx| authorize(tx, &cx.actor, Action::Collect, None))?;
        let collection = Collection {
            cx,
            sweep: Sweep::new(&cx.home, &mut board, self.dry_run)?,
            cutoff: self.older_than.map_or(Time(i64::MAX), |age| linux::now().wall - age.0),
            branches: self.landed.then(|| Branches::in_use(&mut board)).transpose()?,
        };

        let statuses = vec![Status::Done, Status::Cancelled];
        let mut finished = Vec::new();
        list::pages(
            &mut board,
            &TaskFilter { statuses, with_archived: true, ..TaskFilter::default() },
            |tasks| {
                finished.extend(tasks.iter().map(|task| (!task.delegated, task.id)));
                Ok(())
            },
        )?;
        // A delegated task comes first, since its worktree may be of its caller's clone.
        finished.sort();
        for (_, id) in finished {
            collection.take(&mut board, id)?;
        }
        if self.landed {
            Ok(())
        } else {
            landing::idle_workspaces(cx, &mut board, &collection.sweep, collection.cutoff)
        }
    }
}

impl Collection<'_> {
    fn take(&self, board: &mut Board, id: TaskId) -> Result<()> {
        if self.survey(board, id)?.1.is_empty() {
            return Ok(());
        }
        // It may have been reopened meanwhile.
        let _lock = self.cx.home.lock_for_deleting(id)?;
        let (task, mut spoils) = self.survey(board, id)?;
        if spoils.is_empty() {
            return Ok(());
        }
        match self.delete(board, &task, &mut spoils) {
            Ok(_) if spoils.is_empty() => Ok(()),
            Ok(commit) => self.tell(id, &spoils, commit),
            Err(why)
                if why
                    .downcast_ref()
                    .is_some_and(|error| !matches!(error, Error::Unreadable { .. })) =>
            {
                Err(why)
            }
            Err(why) => self.cx.print(
                json!({"kind": "kept", "task": id, "reason": format!("{why:#}")}),
                format_args!("task {id}: kept, because {why:#}"),
            ),
        }
    }

    fn survey(&self, board: &mut Board, id: TaskId) -> Result<(Task, Spoils)> {
        let task = board.read(|tx| tx.task(id))?;
        let spoils = match &self.branches {
            None => Spoils { paths: board.read(|tx| self.all_files(tx, &task))?, branch: None },
            Some(_) if task.landed.is_none() || task.updated_at > self.cutoff => Spoils::default(),
            Some(branches) => Spoils {
                paths: sweep::existing(self.sweep.workspace_of(id)),
                branch: branches.spent(&task)?,
            },
        };
        Ok((task, spoils))
    }

    fn all_files(&self, tx: &Tx, task: &Task) -> kb_board::Result<Vec<PathBuf>> {
        if !archive::is_collectable(tx, task, self.cutoff)? {
            return Ok(Vec::new());
        }
        let home = &self.cx.home;
        let runs = [tx.runs(task.id)?, tx.landing_runs(task.id)?].concat();
        let mut paths = self.sweep.workspace_of(task.id);
        paths.push(home.attachments(task.id));
        paths.extend(runs.iter().map(|run| home.run_dir(run.id).path().to_owned()));
        Ok(sweep::existing(paths))
    }

    /// A branch that turns out to be in use is taken out of `spoils`.
    fn delete(
        &self,
        board: &mut Board,
        task: &Task,
        spoils: &mut Spoils,
    ) -> Result<Option<String>> {
        let commit = self.sweep.collect(task, &spoils.paths)?;
        if self.sweep.dry_run {
            return Ok(None);
        }
        if self.branches.is_none() {
            board.write(|tx| archive::note_collected(tx, task.id, commit.as_deref()))?;
            return Ok(commit);
        }
        if let Some((_, tip)) = &spoils.branch
            && !landing::remove_branch(task, tip)?
        {
            spoils.branch = None;
        }
        if !spoils.is_empty() {
            let branch = spoils.branch.as_ref().map(|(name, _)| name.as_str());
            board.write(|tx| archive::note_freed(tx, task.id, commit.as_deref(), branch))?;
        }
        Ok(commit)
    }

    fn tell(&self, id: TaskId, spoils: &Spoils, commit: Option<String>) -> Result<()> {
        let dry_run = self.sweep.dry_run;
        let branch = spoils.branch.as_ref().map(|(name, _)| name);
        let paths = spoils.paths.iter().map(|path| path.display().to_string());
        let names: Vec<_> = paths.chain(branch.map(|name| format!("the branch {name}"))).collect();
        self.cx.print(
json!({
                "kind": "collected", "task": id, "paths": spoils.paths, "branch": branch,
                "commit": commit, "dry_run": dry_run,
}),
format_args!("task {id}: {} {}", verb(dry_run), names.join(", ")),
)
    }
}

fn verb(dry_run: bool) -> &'static str {
    if dry_run { "would delete" } else { "deleted" }
}
