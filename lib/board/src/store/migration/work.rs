//! Format 1 recorded what each run changed, but not the task's work.

use crate::store::Tx;
use crate::{Outcome, Result, Task, TaskId, Work};
use std::collections::BTreeSet;

/// The work is what the task's last run left, committed or not.
pub fn record_missing(tx: &Tx) -> Result<()> {
    let sql = "SELECT id FROM tasks WHERE work IS NULL \
               AND id IN (SELECT task FROM runs WHERE changes IS NOT NULL)";
    for id in tx.values::<TaskId>(sql, &[])? {
        let task = tx.task(id)?;
        let work = last_work(tx, &task)?;
        tx.backdate_task(&Task { work, ..task })?;
    }
    Ok(())
}

fn last_work(tx: &Tx, task: &Task) -> Result<Option<Work>> {
    let mut runs = tx.runs(task.id)?;
    runs.retain(|run| {
        run.changes.as_ref().is_some_and(|done| Some(&done.branch) == task.branch.as_ref())
    });
    let files = runs.iter().flat_map(|run| &run.changes).flat_map(|changes| changes.files.clone());
    let files = Vec::from_iter(BTreeSet::from_iter(files));
    let (Some(repo), Some(run)) = (task.repo(), runs.pop()) else { return Ok(None) };
    // A later format did record it, and the task has been given another place since.
    let Some(changes) = run.changes.filter(|changes| changes.work.is_none()) else {
        return Ok(None);
    };
    let draft = tx.salvage(run.id)?.and_then(|salvage| salvage.commit);
    Ok(Some(Work {
        repo: repo.into(),
        start: changes.base.clone(),
        base: changes.base,
        uncommitted: draft.is_some(),
        commit: draft.unwrap_or(changes.head.clone()),
        files,
        diffstat: changes.diffstat,
        verified: run.needs_verify && run.outcome == Some(Outcome::Completed),
        run: run.id,
        branch: changes.branch,
        branch_commit: Some(changes.head),
        ..Work::default()
    }))
}
