//! `kb revert`: a task whose work is the reverse of one that has landed.
//!
//! Its first run is only its check. Its worker is asked only if that fails, or if it conflicts.

use super::access::{Action, authorize};
use super::{add, notes};
use crate::*;

/// In place of a worker, for the reverse of a task that had its own command.
const NO_WORKER: [&str; 4] =
    ["kb", "block", "--reason", "the reverse conflicts or fails the check; mend it with `kb take`"];

/// Where the task's work went, if that can be reverted.
pub fn landing_of(task: &Task) -> Result<&Landed> {
    task.landed
        .as_ref()
        .ok_or_else(|| invalid!("task {} has not landed, so there is nothing to revert", task.id))
}

/// To ask for it is to accept `reverse`. Asked again, it returns the same task.
pub fn revert(
    tx: &Tx,
    name: &TaskRef,
    landed: &Landed,
    reverse: Change,
    by: &Actor,
) -> Result<Task> {
    authorize(tx, by, Action::ChooseWhatLands, Some(name))?;
    let old = tx.named(name)?;
    if landing_of(&old)? != landed {
        return Err(invalid!("task {} has landed again meanwhile", old.id));
    }
    let branch = Some(landed.target.branch.clone());
    let title = format!("Revert \"{}\"", text::head(&old.title, bounds::TITLE - 10));
    let spec = Spec {
        key: Some(format!("revert:{}:{}", old.id, text::head(&landed.commit, 12))),
        title: Some(title),
        body: Some(format!(
            "Take the change of task {}, which landed as {}, back out of {}. kb has applied its reverse \
             to your workspace. Keep all that has landed since.",
            old.id, landed.commit, landed.target
        )),
        assignee: old.assignee.clone(),
        workspace: old.workspace.clone(),
        tenant: old.tenant.clone(),
        base: branch.clone(),
        queued_on: branch.clone(),
        land: branch,
        ..Spec::default()
    };
    let added = add::add(tx, vec![spec], by)?[0];
    let mut task = tx.task(added.id)?;
    if !added.is_new {
        return Ok(task);
    }
    if old.command.is_some() {
        task.command = Some(Argv::new(NO_WORKER.map(Into::into).into()).map_err(Error::Invalid)?);
    }
    (task.verify, task.review, task.sandbox) =
        (old.verify.clone(), old.review, old.sandbox.clone());
    task.kept_env.clone_from(&old.kept_env);
    task.gate = Gate {
        demands: old.gate.demands.clone(),
        inherited: old.gate.inherited.clone(),
        turn: Some(Turn::Check),
        suspended: Some(Approval {
            change: reverse.clone(),
            by: Approver::Person,
            restacked: None,
            is_after_repair: false,
        }),
        ..Gate::default()
    };
    let method = old.landing.as_ref().and_then(|landing| landing.method);
    task.landing = Some(Landing { method, reverse: Some(reverse), ..Landing::default() });
    tx.save_task(&mut task)?;
    notes::insert_comment(tx, &old, &by.name(), format!("Task {} reverts this.", task.id), by)?;
    Ok(task)
}
