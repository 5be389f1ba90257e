//! Changing a task's fields. An open run keeps what it started with; the
//! change counts from the next one.

use super::access::{Action, authorize};
use super::add;
use super::status::{self, Transition, wrong_status};

use crate::*;
use serde_json::json;

pub fn edit(tx: &Tx, name: &TaskRef, spec: Spec, unset: &[Field], by: &Actor) -> Result<Task> {
    spec.check()?;
    authorize(tx, by, Action::Edit, Some(name))?;
    let before = tx.named(name)?;
    if before.status.is_final() {
        return Err(wrong_status(&before, "add a new task instead of editing this one"));
    }
    add::authorize_commands(tx, by, &spec)?;
    let mut task = before.clone();
    for field in unset {
        field.clear(&mut task);
    }
    spec.apply(&mut task, tx.now.wall);

    if task.verify != before.verify || task.review != before.review {
        authorize(tx, by, Action::ChangeCheck, Some(name))?;
    }
    if task.status == Status::Running
        && (&task.workspace, &task.branch) != (&before.workspace, &before.branch)
    {
        return Err(wrong_status(
            &task,
            "its `workspace` and `branch` can change once it has stopped",
        ));
    }
    if let Some(key) = task.key.clone()
        && let Some(other) = tx.find(&TaskRef::Key(key))?.filter(|other| other.id != task.id)
    {
        return Err(invalid!("`key` already names task {}", other.id));
    }
    if task.status == Status::Ready {
        status::apply(&mut task, Transition::Queue, tx.now.wall)?;
    }
    let old = json!(before);
    let new = json!(task);
    let fields = new.as_object().into_iter().flatten();
    let changed: Vec<_> =
        fields.filter(|(field, value)| old[field] != **value).map(|(field, _)| field).collect();
    if !changed.is_empty() {
        tx.save_task(&mut task)?;
        tx.emit(task.id, EventKind::Edited, json!({"fields": changed}))?;
    }
    Ok(task)
}
