//! `kb gc`, the only thing in kb that deletes.
//!
//! Each path is built from the board's directory and a number, never from
//! anything that a user or a worker wrote. At any doubt, all of a task's files
//! are kept and the reason is printed.

use crate::context::Context;
use crate::list;
use anyhow::{Result, bail, ensure};
use kb_board::rules::access::{Action, authorize};
use kb_board::rules::archive;
use kb_board::store::TaskFilter;
use kb_board::time::Span;
use kb_board::{Board, Error, Task, Tx, Workspace};
use kb_host::git::{self, Draft};
use kb_host::{Home, linux, setup_mark};
use serde_json::json;
use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Gc {
    /// Only tasks that last changed at least this long ago
    #[arg(long, value_name = "DURATION")]
    older_than: Span,
    /// Say what would be deleted, and delete nothing
    #[arg(long)]
    dry_run: bool,
}

impl Gc {
    pub fn run(self, cx: &Context) -> Result<()> {
        let mut board = cx.home.open()?;
        board.read(|tx| authorize(tx, &cx.actor, Action::Collect, None))?;
        let cutoff = linux::now().wall - self.older_than.0;
        let mut finished = Vec::new();
        let mut protected = BTreeSet::new();
        let mut protect = |workspace: &Option<Workspace>| {
            protected.extend(workspace.as_ref().and_then(Workspace::path).map(PathBuf::from));
        };
        let config = cx.home.config()?;
        config
            .profiles
            .values()
            .chain([&config.defaults])
            .for_each(|profile| protect(&profile.workspace));
        list::pages(
            &mut board,
            &TaskFilter { with_archived: true, ..TaskFilter::default() },
            |tasks| {
                // A child only borrows its caller's directory.
                tasks
                    .iter()
                    .filter(|task| !task.delegated)
                    .for_each(|task| protect(&task.workspace));
                finished.extend(
                    tasks
                        .iter()
                        .filter(|task| task.status.is_final())
                        .map(|task| (!task.delegated, task.id)),
                );
                Ok(())
            },
        )?;
        // A link may have been made since the path was given.
        let mut protected: Vec<_> =
            protected.into_iter().map(|path| path.canonicalize().unwrap_or(path)).collect();
        protected.extend(linux::mount_points()?);
        protected.retain(|path| path.starts_with(cx.home.path()));

        let sweep = Sweep { home: &cx.home, protected, dry_run: self.dry_run };
        // A delegated task comes first, since its worktree may be of its caller's clone.
        finished.sort();
        for (_, id) in finished {
            let survey = |tx: &Tx| {
                let task = tx.task(id)?;
                let runs =
                    tx.runs(id)?.into_iter().map(|run| cx.home.run_dir(run.id).path().to_owned());
                let paths = archive::is_collectable(tx, &task, cutoff)?
                    .then(|| sweep.existing(&task, runs));
                Ok((task, paths.unwrap_or_default()))
            };
            if board.read(survey)?.1.is_empty() {
                continue;
            }
            // It may have been reopened meanwhile.
            let _lock = cx.home.lock_for_deleting(id)?;
            let (task, paths) = board.read(survey)?;
            if paths.is_empty() {
                continue;
            }
            let verb = if self.dry_run { "would delete" } else { "deleted" };
            let names: Vec<_> = paths.iter().map(|path| path.display().to_string()).collect();
            match sweep.collect(&mut board, &task, &paths) {
                Ok(commit) => cx.print(
                    json!({
                        "kind": "collected", "task": id, "paths": paths, "commit": commit,
                        "dry_run": self.dry_run,
                    }),
                    format_args!("task {id}: {verb} {}", names.join(", ")),
                )?,
                Err(why)
                    if why
                        .downcast_ref()
                        .is_some_and(|error| !matches!(error, Error::Unreadable { .. })) =>
                {
                    return Err(why);
                }
                Err(why) => cx.print(
                    json!({"kind": "kept", "task": id, "reason": format!("{why:#}")}),
                    format_args!("task {id}: kept, because {why:#}"),
                )?,
            }
        }
        Ok(())
    }
}

struct Sweep<'a> {
    home: &'a Home,
    /// Users' directories and mounts that lie inside the board's.
    protected: Vec<PathBuf>,
    dry_run: bool,
}

impl Sweep<'_> {
    /// The worktree comes before its record, without which it could not be saved.
    fn existing(&self, task: &Task, runs: impl Iterator<Item = PathBuf>) -> Vec<PathBuf> {
        let scratch = self.home.scratch(task.id);
        let worktree = self.home.worktree(task.id);
        let marks = [
            setup_mark::of(&scratch),
            setup_mark::of(&worktree),
            git::record(&worktree).path().into(),
        ];
        let all = [scratch, worktree, self.home.attachments(task.id)]
            .into_iter()
            .chain(marks)
            .chain(runs);
        all.filter(|path| path.symlink_metadata().is_ok()).collect()
    }

    /// Returns the commit that now holds a dirty worktree's work.
    fn collect(&self, board: &mut Board, task: &Task, paths: &[PathBuf]) -> Result<Option<String>> {
        for path in paths {
            ensure!(
                path.canonicalize().is_ok_and(|real| real == *path),
                "{} is a symbolic link, or lies behind one",
                path.display()
            );
            if let Some(inner) = self.protected.iter().find(|inner| inner.starts_with(path)) {
                bail!("{} is a mount, or is named as a workspace", inner.display());
            }
        }
        let worktree = self.home.worktree(task.id);
        let record = git::record(&worktree).read()?;
        ensure!(
            record.is_some() || !worktree.exists(),
            "kb has no record of making {}",
            worktree.display()
        );
        let draft = Draft::of(&worktree)?;
        if let Some(draft) = &draft {
            if let Some(why) = draft.left_out() {
                bail!("part of its workspace cannot be saved: {why}");
            }
            if let Some(inner) = draft.other_repository()? {
                bail!(
                    "its workspace holds another repository, {}, which a commit cannot save",
                    inner.display()
                );
            }
        }
        if self.dry_run {
            return Ok(None);
        }
        let known = task.work.as_ref().map(|work| &*work.commit);
        let commit = draft.map(|draft| draft.salvage(task.id, known)).transpose()?.flatten();
        for path in paths {
            let removed =
                if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) };
            removed.map_err(|why| {
                anyhow::anyhow!("{} cannot be deleted in full: {why}", path.display())
            })?;
        }
        if let Some(record) = record {
            record.release(&worktree)?;
        }
        board.write(|tx| archive::note_collected(tx, task.id, commit.as_deref()))?;
        Ok(commit)
    }
}
