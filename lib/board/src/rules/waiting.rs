//! What a task waits for, and what waits for it.

use super::landing;
use crate::*;
use std::collections::{HashSet, VecDeque};

/// The task that keeps `task` from ever being done unless a person acts: the task itself,
/// or an ancestor, that is blocked, in review, cancelled or kept from landing.
///
/// `known` carries answers from one call to the next within a transaction.
pub fn obstacle(tx: &Tx, task: &Task, known: &mut Obstacles) -> Result<Option<(TaskId, Status)>> {
    let mut seen = HashSet::from([task.id]);
    let mut stack = vec![task.id];
    while let Some(id) = stack.pop() {
        let found = match known.get(&id) {
            Some(&found) => found,
            None => {
                let next = tx.outline(id)?;
                stack.extend(awaited(tx, &next)?.into_iter().filter(|&other| seen.insert(other)));
                let is_stuck = match next.status {
                    Status::Landing => is_kept_from_landing(tx, &next)?,
                    status => status.is_settled() && status != Status::Done,
                };
                is_stuck.then_some((id, next.status))
            }
        };
        if found.is_some() {
            known.insert(task.id, found);
            return Ok(found);
        }
    }
    known.extend(seen.into_iter().map(|id| (id, None)));
    Ok(None)
}

fn is_kept_from_landing(tx: &Tx, task: &Task) -> Result<bool> {
    match task.repo().filter(|_| task.awaited_on_forge().is_some()) {
        Some(repo) => {
            Ok(landing::request::needs_person(tx, task)? || tx.passes(repo)?.needs_person())
        }
        None => Ok(landing::queue::is_stuck(tx, task)),
    }
}

/// The tasks that `task` waits for now: to start, or to land.
pub fn awaited(tx: &Tx, task: &Task) -> Result<Vec<TaskId>> {
    let mut others = Vec::new();
    if task.status == Status::Todo {
        others = task.parents.iter().map(|&id| tx.outline(id)).collect::<Result<_>>()?;
        others.retain(Task::holds_children);
        if !task.after.is_empty() {
            others.extend(
                tx.unended(task.id)?
                    .into_iter()
                    .map(|id| tx.outline(id))
                    .collect::<Result<Vec<_>>>()?,
            );
        }
        match task.held {
            Some(Hold::Draft) => others.extend(task.goal.map(|goal| tx.outline(goal)).transpose()?),
            Some(Hold::Tasks) => others
                .extend(tx.tasks_of(task.id)?.into_iter().filter(|task| !task.status.is_final())),
            None => {}
        }
    } else if task.status == Status::Landing {
        others = landing::queue::undone_ancestors(tx, task)?;
    }
    Ok(others.iter().map(|other| other.id).chain(landing::turns::ahead_of(tx, task)?).collect())
}

/// The first `most` tasks that cannot start or land until `task` moves on, the nearest first.
pub fn held_up_by(tx: &Tx, task: &Task, most: usize) -> Result<Vec<TaskId>> {
    let mut held = Vec::new();
    let mut open = VecDeque::from([task.clone()]);
    while let Some(parent) = open.pop_front() {
        for child in tx.children_in_brief(parent.id)? {
            if held.len() == most {
                return Ok(held);
            }
            let waits = match child.status {
                Status::Todo => parent.holds_children(),
                status => status == Status::Landing,
            };
            if waits && !held.contains(&child.id) {
                held.push(child.id);
                open.push_back(child);
            }
        }
    }
    Ok(held)
}

pub type Obstacles = std::collections::HashMap<TaskId, Option<(TaskId, Status)>>;
