//! The branches that landed tasks leave behind.

use crate::list;
use anyhow::Result;
use kb_board::store::TaskFilter;
use kb_board::{Board, Status, Task};
use kb_host::git::{Branch, Git};
use std::collections::HashSet;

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
    pub fn spent(&self, task: &Task) -> Result<Option<(String, String)>> {
        let (Some(work), Some(landed)) = (&task.work, &task.landed) else { return Ok(None) };
        if self.0.contains(&work.branch) {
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
