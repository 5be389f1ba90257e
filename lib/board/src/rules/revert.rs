//! `kb revert`: a task whose work is the reverse of one that has landed.
//!
//! Its first run is only its check. Its worker is asked only if that fails, or if it conflicts.

use super::access::{Action, authorize};
use super::add;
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

/// If kb does not know what the landing added to the target, this is the reverse of the task's work.
pub fn reverse_of(task: &Task) -> Result<Change> {
    let landed = landing_of(task)?;
    match (&landed.before, &task.work) {
        (Some(before), _) if *before == landed.commit => Err(invalid!(
            "{} had the change of task {} already, so that added nothing to revert",
            landed.target,
            task.id
        )),
        (Some(before), _) => Ok(Change::new(&landed.commit, before)),
        (None, Some(work)) if work.commit == landed.work => {
            Ok(Change::new(&work.commit, &work.base))
        }
        _ => Err(invalid!(
            "kb does not know all that task {} landed; use `git revert` on {}",
            task.id,
            landed.commit
        )),
    }
}

/// The key of the task's next revert, or of the one that is under way or still stands.
fn key_of_revert(tx: &Tx, task: &Task) -> Result<String> {
    let landed = landing_of(task)?;
    let mut count = 1;
    loop {
        let key = format!("revert:{}:{}:{count}", task.id, text::head(&landed.commit, 12));
        match tx.find(&TaskRef::Key(key.clone()))? {
            Some(earlier) if earlier.status == Status::Cancelled || is_reverted(tx, &earlier)? => {
                count += 1
            }
            _ => return Ok(key),
        }
    }
}

fn is_reverted(tx: &Tx, task: &Task) -> Result<bool> {
    Ok(task.landed.is_some()
        && tx
            .find(&TaskRef::Key(key_of_revert(tx, task)?))?
            .is_some_and(|one| one.landed.is_some()))
}

/// To ask for it is to accept it, but the reverse of a task's work may undo what another task did
/// too, so that is reviewed. Asked again, it returns the same task.
pub fn revert(tx: &Tx, name: &TaskRef, landed: &Landed, by: &Actor) -> Result<Task> {
    authorize(tx, by, Action::ChooseWhatLands, Some(name))?;
    let mut old = tx.named(name)?;
    if landing_of(&old)? != landed {
        return Err(invalid!("task {} has landed again meanwhile", old.id));
    }
    let (reverse, is_exact) = (reverse_of(&old)?, landed.before.is_some());
    let branch = Some(landed.target.branch.clone());
    let title = format!("Revert \"{}\"", text::head(&old.title, bounds::TITLE - 10));
    let spec = Spec {
        key: Some(key_of_revert(tx, &old)?),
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
    (task.verify, task.sandbox) = (old.verify.clone(), old.sandbox.clone());
    task.review = if is_exact { old.review } else { Some(true) };
    task.kept_env.clone_from(&old.kept_env);
    task.gate = Gate {
        demands: old.gate.demands.clone(),
        inherited: old.gate.inherited.clone(),
        turn: Some(Turn::Check),
        seen: is_exact.then(|| Seen { change: reverse.clone(), was_accepted: true }),
        suspended: is_exact.then(|| Approval {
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
    old.landing.get_or_insert_default().revert = Some(task.id);
    tx.save_task(&mut old)?;
    Ok(task)
}
