//! A task's change: from the commit that it started at to its worktree as that is now.

use crate::Client;
use anyhow::Result;
use kb_board::{Board, Run, TaskRef, Workspace, invalid};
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
        let no_diff = || invalid!("task {} has not run in a worktree, so it has no diff", task.id);
        let Some(Workspace::Worktree(repo)) = &task.workspace else { return Err(no_diff().into()) };
        let last = runs.into_iter().rfind(|run| run.changes.is_some());
        if let Some(run @ Run { changes: Some(changes), .. }) = &last
            && !self.home.has(run, &self.home.host_id()?)?
        {
            let git = Git::repository(repo)?;
            self.home.fetch_commits(board, run, &git)?;
            return Ok(Diff {
                git,
                from: changes.base.clone(),
                to: changes.head.clone(),
                is_draft: false,
            });
        }
        let path = self.home.worktree(task.id);
        let (from, branch, head) =
            match (git::record(&path).read()?, last.and_then(|run| run.changes)) {
                (Some(live), _) if live.is_ready => (live.base, live.branch, live.resumed_at),
                (_, Some(changes)) => (changes.base, changes.branch, changes.head),
                (_, None) => return Err(no_diff().into()),
            };
        let git = Git::repository(repo)?;
        if !committed
            && let Some(draft) = Draft::of(&path)?
            && draft.is_beyond_branch()?
        {
            return Ok(Diff { git, from, to: draft.tree, is_draft: true });
        }
        let to = git.branch_tip(&branch).unwrap_or(head);
        Ok(Diff { git, from, to, is_draft: false })
    }
}
