//! Dependencies between tasks that already exist. The graph has no cycle.
//!
//! A goal waits for its tasks with no link to them, and that counts towards a cycle too.

use super::access::{Action, authorize};
use super::status::{self, Transition, wrong_status};
use crate::*;
use serde_json::json;
use std::collections::HashSet;

/// Makes `child` wait for `parent`. A running child waits from its next attempt.
pub fn link(tx: &Tx, parent: &TaskRef, child: &TaskRef, by: &Actor) -> Result<Task> {
    authorize(tx, by, Action::Link, Some(child))?;
    authorize(tx, by, Action::Read, Some(parent))?;
    let parent = tx.named(parent)?;
    let mut child = tx.named(child)?;
    if child.parents.contains(&parent.id) {
        return Ok(child);
    }
    if child.status.is_final() {
        return Err(wrong_status(&child, "it is too late for it to wait"));
    }
    refuse_own_goal(tx, parent.id, &child)?;
    insert(tx, &parent, &mut child)?;
    if child.status == Status::Ready {
        status::apply(&mut child, Transition::Queue, tx.now.wall)?;
    }
    relinked(tx, child, &parent, EventKind::Linked)
}

/// The caller saves `child`.
pub(super) fn insert(tx: &Tx, parent: &Task, child: &mut Task) -> Result<()> {
    if descends_from(tx, parent.id, child.id)? {
        return Err(invalid!(
            "task {} cannot wait for task {}: that would make a cycle",
            child.id,
            parent.id
        ));
    }
    child.waiting_on += u32::from(parent.holds_children());
    tx.insert_link(parent.id, child.id)
}

pub fn unlink(tx: &Tx, parent: &TaskRef, child: &TaskRef, by: &Actor) -> Result<Task> {
    authorize(tx, by, Action::Link, Some(child))?;
    authorize(tx, by, Action::Read, Some(parent))?;
    let parent = tx.named(parent)?;
    let mut child = tx.named(child)?;
    if !child.parents.contains(&parent.id) {
        return Err(invalid!(
            "task {} is not a parent of task {}; name the parent first",
            parent.id,
            child.id
        ));
    }
    remove(tx, &parent, &mut child)?;
    relinked(tx, child, &parent, EventKind::Unlinked)
}

/// The caller saves `child`.
pub(super) fn remove(tx: &Tx, parent: &Task, child: &mut Task) -> Result<()> {
    child.waiting_on -= u32::from(parent.holds_children());
    tx.delete_link(parent.id, child.id)
}

/// Makes the drafts that wait for this one wait for its parents, so that a plan keeps its order without it.
pub(super) fn bypass(tx: &Tx, draft: &Task) -> Result<()> {
    for id in tx.children(draft.id)? {
        let mut child = tx.task(id)?;
        if !child.is_draft() {
            continue;
        }
        for &parent in &draft.parents {
            if !child.parents.contains(&parent) {
                insert(tx, &tx.outline(parent)?, &mut child)?;
            }
        }
        remove(tx, draft, &mut child)?;
        relinked(tx, child, draft, EventKind::Unlinked)?;
    }
    Ok(())
}

/// Refuses a `parent` that is the goal of `child`, or that waits for that goal.
pub(super) fn refuse_own_goal(tx: &Tx, parent: TaskId, child: &Task) -> Result<()> {
    match child.goal {
        Some(goal) if descends_from(tx, parent, goal)? => {
            Err(invalid!("a task cannot wait for its own goal, task {goal}; that is a cycle"))
        }
        _ => Ok(()),
    }
}

fn relinked(tx: &Tx, mut child: Task, parent: &Task, kind: EventKind) -> Result<Task> {
    child.parents = tx.parents(child.id)?;
    tx.save_task(&mut child)?;
    tx.emit(child.id, kind, json!({"parent": parent.id}))?;
    Ok(child)
}

/// Whether `task` is `ancestor` or waits for it, directly or through others.
pub(super) fn descends_from(tx: &Tx, task: TaskId, ancestor: TaskId) -> Result<bool> {
    let mut seen = HashSet::from([task]);
    let mut stack = vec![task];
    while let Some(next) = stack.pop() {
        stack.extend(tx.forerunners(next)?.into_iter().filter(|&parent| seen.insert(parent)));
    }
    Ok(seen.contains(&ancestor))
}
