//! What acceptance does to a task, whether it is said with `kb accept` or with `kb land`.

use super::access::{Action, authorize};
use super::status::{self, Transition, wrong_status};
use crate::*;
use serde_json::json;

/// Takes the task past its review. `news` is its work as the repository has that now.
pub(super) fn approve(tx: &Tx, task: &mut Task, news: Option<Work>, by: &Actor) -> Result<()> {
    authorize(tx, by, Action::Approve, Some(&TaskRef::Id(task.id)))?;
    let checked = task.work.clone();
    if let Some(work) = news {
        if checked.as_ref().is_none_or(|checked| checked.run != work.run) {
            return Err(wrong_status(task, "it has run again meanwhile, so look at it again"));
        }
        task.work = Some(work);
    }
    task.approve(if by.run_id().is_some() { Approver::Agent } else { Approver::Person });
    let work = task.work.as_ref();
    task.gate.seen = work.map(|work| Seen { change: work.change(), was_accepted: true });
    let commit = work.map(|work| work.commit.clone());
    // On a shared board it also takes a run to put the commits there.
    // And only a run gives the branch and the workspace a commit that kb has just made.
    let is_off_branch = work.is_some_and(|work| !work.is_on_branch());
    let needs_run = |checked: &Work| {
        Some(&checked.commit) != commit.as_ref()
            && (checked.verified
                || task.verify.is_some()
                || task.demands().check.is_some()
                || tx.is_shared
                || is_off_branch)
    };
    let is_rechecked = checked.as_ref().is_some_and(needs_run);
    let next = if is_rechecked { Transition::Recheck } else { Transition::Pass };
    status::change(tx, task, next)?;
    tx.emit(task.id, EventKind::Accepted, json!({"by": by.run_id(), "commit": commit}))
}
