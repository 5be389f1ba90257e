//! What landing leaves behind: tasks' branches, and the workspaces of merge queues.

use super::sweep::{self, Sweep};
use crate::context::Context;
use crate::list;
use anyhow::Result;
use kb_board::limits::Size;
use kb_board::store::TaskFilter;
use kb_board::{Board, Run, Status, Task};
use kb_host::git::{self, Branch, Git};
use kb_host::{if_exists, linux, setup_mark};
use serde_json::json;
use std::collections::HashSet;
use std::fs;
use std::time::Duration;

/// The names of the branches that open tasks start from, work on or land on.
pub struct Branches(HashSet<String>);

impl Branches {
    pub fn in_use(board: &mut Board) -> Result<Self> {
        let statuses = Status::ALL.into_iter().filter(|status| !status.is_final()).collect();
        let mut names = HashSet::new();
        list::pages(board, &TaskFilter { statuses, ..TaskFilter::outlines() }, |tasks| {
            let named = tasks.iter().flat_map(|task| [&task.base, &task.branch, &task.land]);
            names.extend(named.flatten().cloned());
            Ok(())
        })?;
        Ok(Self(names))
    }

    /// The task's branch and its tip, if kb made it and all that is on it has landed.
    /// A pull request has not, and its branch stays.
    pub fn spent(&self, task: &Task) -> Result<Option<(String, String)>> {
        let (Some(work), Some(landed)) = (&task.work, &task.landed) else { return Ok(None) };
        if landed.url.is_some() || self.0.contains(&work.branch) {
            return Ok(None);
        }
        let Ok(repo) = Git::repository(&work.repo) else { return Ok(None) };
        let tip = Branch { repo: &repo, task: task.id, name: &work.branch }.spent_tip(landed)?;
        Ok(tip.map(|tip| (work.branch.clone(), tip)))
    }
}

/// Says whether it went.
pub fn remove_branch(task: &Task, tip: &str) -> Result<bool> {
    let Some(work) = &task.work else { return Ok(false) };
    Branch { repo: &Git::repository(&work.repo)?, task: task.id, name: &work.branch }.remove(tip)
}

/// Deletes those that no landing has used for `age`. They hold nobody's work. Returns the bytes freed.
pub fn idle_workspaces(
    cx: &Context,
    board: &mut Board,
    sweep: &Sweep,
    age: Duration,
) -> Result<u64> {
    let mut freed = 0;
    let folder = sweep.home.landing();
    let entries: Vec<_> = if_exists(fs::read_dir(&folder))?.into_iter().flatten().collect();
    for entry in entries {
        let path = entry?.path();
        let record = git::record(&path);
        let Some(known) = record.read().ok().flatten().filter(|_| path.is_dir()) else { continue };
        let idle = record.path().metadata()?.modified()?.elapsed().unwrap_or_default();
        let extras = [record.path().into(), setup_mark::of(&path), path.with_extension("passed")];
        let paths = sweep::existing([path.clone()].into_iter().chain(extras).collect());
        if idle < age || sweep.check(&paths).is_err() {
            continue;
        }
        let bytes = linux::disk_usage(&path);
        // No landing can be claimed under this lock, so none can see half a workspace.
        let trash = tempfile::tempdir_in(&folder)?;
        let was_idle = board.write(|tx| {
            let is_idle = !tx.open_runs()?.iter().any(Run::is_landing);
            if is_idle && !sweep.dry_run {
                let moved =
                    |(at, path): (usize, _)| fs::rename(path, trash.path().join(at.to_string()));
                return Ok(paths.iter().enumerate().try_for_each(moved).map(|()| true));
            }
            Ok(Ok(is_idle))
        })??;
        if !was_idle {
            continue;
        }
        if !sweep.dry_run {
            known.release()?;
        }
        kb_host::remove_whole(trash.path())?;
        cx.print(
            json!({"kind": "collected", "task": null, "paths": paths, "bytes": bytes, "dry_run": sweep.dry_run}),
            format_args!(
                "landing on {}: {} {} ({})", known.branch, super::verb(sweep.dry_run), path.display(), Size(bytes)))?;
        freed += bytes;
    }
    Ok(freed)
}
