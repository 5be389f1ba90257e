//! Changing a task's fields. An open run keeps what it started with; the
//! change counts from the next one.

use super::status::{self, Transition, wrong_status};
use super::{add, lease};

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

pub fn edit(
    tx: &Tx,
    name: &TaskRef,
    spec: Spec,
    unset: &[Field],
    by: Option<&Lease>,
) -> Result<Task> {
    spec.check()?;
    let editor = lease::acting(tx, by)?;
    let before = tx.named(name)?;
    if before.status.is_final() {
        return Err(wrong_status(&before, "add a new task instead of editing this one"));
    }
    if let Some(run) = &editor {
        add::may_give_commands(run, &spec)?;
    }
    let mut task = before.clone();
    unset.iter().for_each(|&field| clear(&mut task, field));
    spec.apply(&mut task, tx.now.wall);

    if editor.is_some_and(|run| run.task == task.id)
        && (&task.verify, task.review) != (&before.verify, before.review)
    {
        return Err(invalid!("a run cannot change the `verify` or `review` of its own task"));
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
