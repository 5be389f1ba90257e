//! Changing a task's fields. An open run keeps what it started with; the
//! change counts from the next one.

use super::access::{Action, authorize};
use super::add;
use super::status::{self, Transition, wrong_status};

use crate::*;
use serde_json::json;

crate::names! {
    /// The fields that can be emptied again.
    pub enum Field {
        Body = "body",
        Assignee = "assignee",
        Command = "command",
        Verify = "verify",
        Review = "review",
        Tenant = "tenant",
        NotBefore = "not_before",
        Model = "model",
        Skills = "skills",
        Metadata = "metadata",
        Workspace = "workspace",
        Branch = "branch",
        Base = "base",
        MaxRuntime = "max_runtime",
        FailureLimit = "failure_limit",
        MaxIterations = "max_iterations",
    }
}

pub fn edit(tx: &Tx, name: &TaskRef, spec: Spec, unset: &[Field], by: &Actor) -> Result<Task> {
    spec.check()?;
    authorize(tx, by, Action::Edit, Some(name))?;
    let before = tx.named(name)?;
    if before.status.is_final() {
        return Err(wrong_status(&before, "add a new task instead of editing this one"));
    }
    add::authorize_commands(tx, by, &spec)?;
    let mut task = before.clone();
    unset.iter().for_each(|&field| clear(&mut task, field));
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
    let (old, new) = (json!(before), json!(task));
    let fields = new.as_object().into_iter().flatten();
    let changed: Vec<_> =
        fields.filter(|(field, value)| old[field] != **value).map(|(field, _)| field).collect();
    if !changed.is_empty() {
        tx.save_task(&mut task)?;
        tx.emit(task.id, EventKind::Edited, json!({"fields": changed}))?;
    }
    Ok(task)
}

fn clear(task: &mut Task, field: Field) {
    match field {
        Field::Body => task.body = None,
        Field::Assignee => task.assignee = None,
        Field::Command => task.command = None,
        Field::Verify => task.verify = None,
        Field::Review => task.review = None,
        Field::Tenant => task.tenant = None,
        Field::NotBefore => task.not_before = None,
        Field::Model => task.model = None,
        Field::Skills => task.skills.clear(),
        Field::Metadata => task.metadata = None,
        Field::Workspace => task.workspace = None,
        Field::Branch => task.branch = None,
        Field::Base => task.base = None,
        Field::MaxRuntime => task.max_runtime = None,
        Field::FailureLimit => task.failure_limit = None,
        Field::MaxIterations => task.max_iterations = None,
    }
}
