//! A task's change: its work or, while it runs, its workspace as that is now.

use crate::Client;
use anyhow::Result;
use kb_board::{Board, Run, RunId, Seen, Status, Task, TaskRef, Work, invalid};
use kb_host::git::{self, Draft, Git};
use std::io::Read;
use std::process::Stdio;

/// The two ends of a change, and the repository that has them.
pub struct Diff {
    pub git: Git,
    pub from: String,
    pub to: String,
    /// How it differs from the task's branch, if it does.
    pub caveat: Option<String>,
}

impl Diff {
    /// The patch as harmless text, with no bytes of binary files, and whether it is cut at `most` bytes.
    pub fn text(&self, most: u64) -> Result<(String, bool)> {
        self.text_of(None, most)
    }

    /// As [`Diff::text`], and with a `path` only of that file.
    pub fn text_of(&self, path: Option<&str>, most: u64) -> Result<(String, bool)> {
        let mut command = self.git.readable_patch(&self.from, &self.to);
        command.args(path.map(|path| format!(":(top,literal){path}")));
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let mut patch = Vec::new();
        child.stdout.take().map(|stdout| stdout.take(most).read_to_end(&mut patch)).transpose()?;
        let output = child.wait_with_output()?;
        let is_cut = patch.len() as u64 == most;
        let why = String::from_utf8_lossy(&output.stderr);
        anyhow::ensure!(
            output.status.success() || is_cut,
            "git cannot show this change: {}",
            why.trim()
        );
        Ok((kb_board::text::inert(&String::from_utf8_lossy(&patch)), is_cut))
    }
}

/// How much of a task's change is wanted.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    /// All of it; or, of a task that is in review again, what has changed since it was accepted.
    ToReview,
    Whole,
    /// What has changed since a person last accepted or rejected it.
    SinceReview,
    /// Only what is on the task's branch.
    Committed,
}

const SINCE_ACCEPTED: &str =
    "this is only what has changed since the task was accepted; `kb diff --whole` shows all";
const SINCE_REVIEW: &str = "this is only what has changed since the last review";
const BRINGS_BACK: &str =
    "this is the whole change, since its repair brings back lines that had been removed";
const ADDED_TO: &str = "this includes commits that were added to its branch";
const BEYOND_BRANCH: &str =
    "this includes work that is not on the task's branch; `kb diff --committed` leaves it out";

impl Client {
    /// The task's change as one attempt left it, committed or not.
    pub fn diff_of_run(&self, board: &mut Board, run: RunId) -> Result<Diff> {
        let (task, run, salvage) = board.read(|tx| {
            let run = tx.run(run)?.ok_or_else(|| invalid!("there is no run {run}"))?;
            let salvage = tx.salvage(run.id)?;
            Ok((self.look_up(tx, &TaskRef::Id(run.task))?, run, salvage))
        })?;
        let (Some(repo), Some(changes)) = (task.repo(), &run.changes) else {
            return Err(invalid!("run {} left no change in a clone", run.id).into());
        };
        let git = Git::repository(repo)?;
        self.home.fetch_commits(board, &run, &git)?;
        let to = changes
            .work
            .clone()
            .or(salvage.and_then(|salvage| salvage.commit))
            .unwrap_or(changes.head.clone());
        Ok(Diff { git, from: changes.base.clone(), to, caveat: None })
    }

    pub fn diff(&self, board: &mut Board, name: &TaskRef, extent: Extent) -> Result<Diff> {
        let committed = extent == Extent::Committed;
        let (task, runs) = board.read(|tx| {
            self.look_up(tx, name).and_then(|task| Ok((task.clone(), tx.runs(task.id)?)))
        })?;
        let no_diff = || invalid!("task {} has not run in a clone, so it has no diff", task.id);
        let repo = Git::repository(task.repo().ok_or_else(no_diff)?)?;
        let host = self.home.host_id()?;
        let last = runs.iter().rfind(|run| run.changes.is_some());
        if let Some(run) = last {
            self.home.fetch_commits(board, run, &repo)?;
        }
        let is_here = |run: Option<&Run>| run.map_or(Ok(false), |run| self.home.has(run, &host));
        let is_live = task.status == Status::Running
            && task.pending_review().is_none()
            && is_here(runs.last())?;
        if is_live && let Some(draft) = Draft::of(&self.home.worktree(task.id))? {
            return of_draft(&draft, committed);
        }
        let work = task.work.as_ref().ok_or_else(no_diff)?;
        // Whoever is about to accept the task sees just what they would accept.
        let is_judged = task.awaits_review() && !committed;
        let added = if is_judged { git::with_added_commits(&repo, &task, work)? } else { None };
        let work = added.as_ref().unwrap_or(work);
        let mut diff = of_work(repo, &task, work, committed, is_here(last)?)?;
        if added.is_some() {
            diff.caveat = Some(ADDED_TO.into());
        }
        let seen = task.gate.seen.as_ref();
        match extent {
            Extent::ToReview if task.status == Status::Review => {
                since(diff, seen.filter(|seen| seen.was_accepted), work, SINCE_ACCEPTED)
            }
            Extent::SinceReview => since(diff, seen, work, SINCE_REVIEW),
            _ => Ok(diff),
        }
    }
}

fn since(whole: Diff, seen: Option<&Seen>, work: &Work, caveat: &str) -> Result<Diff> {
    let Some(seen) = seen.filter(|seen| whole.git.commit(&seen.change.commit).is_some()) else {
        return Ok(whole);
    };
    let merge = whole.git.apply_with_no_drivers(&seen.change, &work.base)?;
    // Such a line stands between the markers, so it would not show as new.
    let (from, caveat) = if whole.git.repair_brings_back_a_line(&merge, &whole.to)? {
        (whole.from.clone(), BRINGS_BACK)
    } else {
        (merge.tree, caveat)
    };
    let caveats: Vec<_> = whole.caveat.iter().map(String::as_str).chain([caveat]).collect();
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
