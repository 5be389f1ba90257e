//! Changing a task's fields. An open run keeps what it started with; the
//! change counts from the next one.

use super::access::{Action, authorize};
use super::status::{self, Transition, wrong_status};
use super::{add, landing};
use crate::*;
use serde_json::json;

pub fn edit(tx: &Tx, name: &TaskRef, spec: Spec, unset: &[Field], by: &Actor) -> Result<Task> {
    spec.check()?;
    authorize(tx, by, Action::Edit, Some(name))?;
    let before = tx.named(name)?;
    if before.status.is_final() {
        return Err(wrong_status(
            &before,
            "add a new task instead of editing this one, or `kb reopen` it",
        ));
    }
    add::authorize_commands(tx, by, &spec)?;
    let mut task = before.clone();
    for field in unset {
        field.clear(&mut task);
    }
    spec.apply(&mut task, tx.now.wall);

    let has_new_checks = task.verify != before.verify
        || task.review != before.review
        || task.reviewer != before.reviewer
        || task.require_change != before.require_change
        || task.land != before.land
        || task.stack != before.stack;
    if has_new_checks {
        status::refuse_while_landing(&before)?;
        authorize(tx, by, Action::ChangeCheck, Some(name))?;
    }
    settle_gate(&before, &mut task, by);
    if task.status == Status::Running
        && (&task.workspace, &task.branch) != (&before.workspace, &before.branch)
    {
        return Err(wrong_status(
            &task,
            "its `workspace` and `branch` can change once it has stopped",
        ));
    }
    settle_work(tx, &before, &mut task)?;
    if let Some(key) = task.key.clone()
        && let Some(other) = tx.find(&TaskRef::Key(key))?.filter(|other| other.id != task.id)
    {
        return Err(invalid!("`key` already names task {}", other.id));
    }
    if task.reviewer != before.reviewer && task.awaits_review() && task.status != Status::Review {
        task.gate.turn = task.reviewer().map(|name| Turn::Review(name.into()));
        let next =
            if task.pending_review().is_some() { Transition::Queue } else { Transition::Review };
        status::apply(&mut task, next, tx.now.wall)?;
    } else if task.status == Status::Ready {
        status::apply(&mut task, Transition::Queue, tx.now.wall)?;
    } else if task.status == Status::Landing && task.land != before.land {
        status::apply(&mut task, Transition::Pass, tx.now.wall)?;
    }
    landing::ask::refuse_circle(tx, &task)?;
    let old = json!(before);
    let new = json!(task);
    let fields = new.as_object().into_iter().flatten();
    let changed: Vec<_> =
        fields.filter(|(field, value)| old[field] != **value).map(|(field, _)| field).collect();
    for field in
        changed.iter().filter(|field| !["status", "gate", "escalation"].contains(&field.as_str()))
    {
        authorize(tx, by, Action::EditField(field), Some(name))?;
    }
    if task.body != before.body {
        tx.save_body(&task)?;
    }
    if !changed.is_empty() {
        tx.save_task(&mut task)?;
        status::tell_children(tx, &task, before.holds_children())?;
        tx.emit(task.id, EventKind::Edited, json!({"fields": changed}))?;
    }
    Ok(task)
}

/// A person who edits a demand means it. A run that hands a task on leaves its gate as it was.
fn settle_gate(before: &Task, task: &mut Task, by: &Actor) {
    let is_handed_on = task.assignee != before.assignee;
    task.escalation.take_if(|_| is_handed_on);
    if by.run_id().is_some() {
        if is_handed_on && before.branch.is_some() {
            task.gate.inherited = before.gate_to_hand_on();
            // Its new profile would give it a target.
            task.land.get_or_insert(NO_TARGET.into());
        }
        return;
    }
    let gate = &mut task.gate;
    if is_handed_on {
        gate.demands = Demands::default();
    }
    let inherited = gate.inherited.as_mut().map(|inherited| &mut inherited.demands);
    for demands in inherited.into_iter().chain([&mut gate.demands]) {
        demands.reviewer.take_if(|_| task.reviewer != before.reviewer);
        if task.verify != before.verify {
            (demands.check, demands.land_check) = (None, None);
        }
        demands.review &= task.review == before.review;
    }
}

/// A task in another place starts again. One that stays cannot have its start changed.
fn settle_work(tx: &Tx, before: &Task, task: &mut Task) -> Result<()> {
    let has_moved = (&task.workspace, &task.branch) != (&before.workspace, &before.branch);
    let is_judged = (task.awaits_review() || task.status == Status::Landing) && task.work.is_some();
    if has_moved && !is_judged {
        task.work = None;
        task.gate = Gate { inherited: task.gate.inherited.clone(), ..Gate::default() };
        task.landing = None;
    } else if has_moved {
        return Err(wrong_status(
            task,
            "accept or reject its work before you change its `workspace` or `branch`",
        ));
    } else if task.base != before.base && task.repo().is_some() {
        let is_on_this_branch = |run: &Run| {
            run.is_open()
                || run
                    .changes
                    .as_ref()
                    .is_some_and(|changes| Some(&changes.branch) == task.branch.as_ref())
        };
        if tx.runs(task.id)?.iter().any(is_on_this_branch) {
            return Err(invalid!(
                "task {} has started from its old `base`; give it a new `branch` too, and it starts again",
                task.id
            ));
        }
    }
    Ok(())
}
