//! A task's change: from the commit that it started at to its worktree as that is now.

use crate::Client;
use anyhow::Result;
use kb_board::{Board, TaskRef, Workspace, invalid};
use kb_host::git::{self, Draft, Git};

/// The two ends of a change, and the repository that has them.
pub struct Diff {
    pub git: Git,
    pub from: String,
    pub to: String,
    /// It goes beyond the task's branch.
    pub is_draft: bool,
}

impl Client {
    /// With `committed`, only what is on the task's branch.
    pub fn diff(&self, board: &mut Board, name: &TaskRef, committed: bool) -> Result<Diff> {
        let (task, runs) = board
            .read(|tx| tx.named(name).and_then(|task| Ok((task.clone(), tx.runs(task.id)?))))?;
        let path = self.home.worktree(task.id);
        let live = git::record(&path)
            .read()?
            .filter(|record| record.is_ready)
            .map(|record| (record.base, record.branch, record.resumed_at));
        let last = runs.into_iter().rfind(|run| run.changes.is_some());
        let host = self.home.host_id()?;
        let elsewhere = match &last {
            Some(run) if !self.home.has(run, &host)? => Some(run.clone()),
            _ => None,
        };
        let live = live.filter(|_| elsewhere.is_none());
        let recorded = last
            .and_then(|run| run.changes)
            .map(|changes| (changes.base, changes.branch, changes.head));
        let (Some(Workspace::Worktree(repo)), Some((base, branch, head))) =
            (&task.workspace, live.or(recorded))
        else {
            return Err(
                invalid!("task {} has not run in a worktree, so it has no diff", task.id).into()
            );
        };
        let git = Git::repository(repo)?;
        elsewhere.as_ref().map(|run| self.home.fetch_commits(board, run, &git)).transpose()?;
        let draft = if committed || elsewhere.is_some() { None } else { Draft::of(&path)? };
        Ok(match draft {
            Some(draft) if draft.is_beyond_branch()? => {
                Diff { git, from: base, to: draft.tree, is_draft: true }
            }
            _ => {
                let tip = git.branch_tip(&branch).filter(|_| elsewhere.is_none());
                Diff { git, from: base, to: tip.unwrap_or(head), is_draft: false }
            }
        })
    }
}
