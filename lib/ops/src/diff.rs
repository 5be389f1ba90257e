//! A task's change: its work or, while it runs, its workspace as that is now.

use crate::Client;
use anyhow::Result;
use kb_board::{Board, Run, Status, Task, TaskRef, Work, invalid};
use kb_host::git::{self, Draft, Git};

/// The two ends of a change, and the repository that has them.
pub struct Diff {
    pub git: Git,
    pub from: String,
    pub to: String,
    /// How it differs from the task's branch, if it does.
    pub caveat: Option<String>,
}

/// How much of a task's change is wanted.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    /// All of it; or, of a task that is in review again, what has changed since it was accepted.
    ToReview,
    Whole,
    /// Only what is on the task's branch.
    Committed,
}

const SINCE_ACCEPTED: &str =
    "this is only what has changed since the task was accepted; `kb diff --whole` shows all";
const BEYOND_BRANCH: &str =
    "this includes work that is not on the task's branch; `kb diff --committed` leaves it out";

impl Client {
    pub fn diff(&self, board: &mut Board, name: &TaskRef, extent: Extent) -> Result<Diff> {
        let committed = extent == Extent::Committed;
        let (task, runs) = board.read(|tx| {
            self.look_up(tx, name).and_then(|task| Ok((task.clone(), tx.runs(task.id)?)))
        })?;
        let no_diff =
            || invalid!("task {} has not run in a worktree or a clone, so it has no diff", task.id);
        let repo = Git::repository(task.repo().ok_or_else(no_diff)?)?;
        let host = self.home.host_id()?;
        let last = runs.iter().rfind(|run| run.changes.is_some());
        if let Some(run) = last {
            self.home.fetch_commits(board, run, &repo)?;
        }
        let is_here = |run: Option<&Run>| run.map_or(Ok(false), |run| self.home.has(run, &host));
        // A task that ran under format 1 has no work on record.
        let is_live = match task.status {
            Status::Running if task.pending_review.is_none() => is_here(runs.last())?,
            _ => task.work.is_none() && is_here(last)?,
        };
        if is_live && let Some(draft) = Draft::of(&self.home.worktree(task.id))? {
            return of_draft(&draft, committed);
        }
        if let Some(work) = &task.work {
            let diff = of_work(repo, &task, work, committed, is_here(last)?)?;
            return if extent == Extent::ToReview {
                since_accepted(diff, &task, work)
            } else {
                Ok(diff)
            };
        }
        let changes = last.and_then(|run| run.changes.clone()).ok_or_else(no_diff)?;
        let tip = if is_here(last)? { repo.branch_tip(&changes.branch) } else { None };
        Ok(Diff { from: changes.base, to: tip.unwrap_or(changes.head), caveat: None, git: repo })
    }
}

fn since_accepted(whole: Diff, task: &Task, work: &Work) -> Result<Diff> {
    let Some(accepted) = &task.accepted else { return Ok(whole) };
    if task.status != Status::Review || whole.git.commit(&accepted.commit).is_none() {
        return Ok(whole);
    }
    let caveats: Vec<_> = whole.caveat.iter().map(String::as_str).chain([SINCE_ACCEPTED]).collect();
    let from = git::accepted_on_base(&whole.git, accepted, work)?;
    Ok(Diff { from, caveat: Some(caveats.join("; ")), ..whole })
}

fn of_draft(draft: &Draft, committed: bool) -> Result<Diff> {
    let git = draft.git().clone();
    let from = draft.record.base.clone();
    if !committed && draft.is_beyond_branch()? {
        return Ok(Diff { git, from, to: draft.tree().into(), caveat: Some(BEYOND_BRANCH.into()) });
    }
    let to = git.branch_tip(&draft.record.branch).unwrap_or(draft.head.clone());
    Ok(Diff { git, from, to, caveat: None })
}

fn of_work(repo: Git, task: &Task, work: &Work, committed: bool, is_here: bool) -> Result<Diff> {
    let from = work.base.clone();
    if committed {
        let tip = if is_here { repo.branch_tip(&work.branch) } else { None };
        let to = tip.or(work.branch_commit.clone()).unwrap_or(from.clone());
        return Ok(Diff { git: repo, from, to, caveat: None });
    }
    let caveat = if is_here && git::added_tip(&repo, task.id, work).is_some() {
        Some(format!(
            "{} has commits since this work; `kb diff --committed` shows the branch",
            work.branch
        ))
    } else if work.is_on_branch() || work.is_empty() {
        work.error.clone()
    } else {
        Some(BEYOND_BRANCH.into())
    };
    Ok(Diff { git: repo, from, to: work.commit.clone(), caveat })
}
