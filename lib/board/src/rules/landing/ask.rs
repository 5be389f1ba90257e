//! `kb land`: a person puts a task in a merge queue.

use super::queue;
use crate::rules::access::{Action, authorize};
use crate::rules::approve;
use crate::rules::status::{self, Transition, wrong_status};
use crate::*;
use serde_json::json;

#[derive(Debug, Clone, Default)]
pub struct Ask {
    pub branch: String,
    pub method: Option<LandMethod>,
    /// The task's work as the repository has it now, if that is not as the board has it.
    pub work: Option<Work>,
    /// It has landed there, but the branch has been wound back since.
    pub was_dropped: bool,
}

/// Whether a landing has blocked the task, so that a person's mending can land it.
pub fn is_set_back(task: &Task) -> bool {
    task.status == Status::Blocked
        && task.landing.as_ref().is_some_and(|landing| landing.setback.is_some())
}

/// Refuses a task that has nothing to land, or is not ready to.
pub fn check(task: &Task) -> Result<()> {
    let id = task.id;
    if !matches!(task.status, Status::Review | Status::Landing | Status::Done) && !is_set_back(task)
    {
        return Err(wrong_status(
            task,
            "only a task in review, or one that is done, has work to land",
        ));
    }
    match &task.work {
        None => Err(invalid!("task {id} has no work to land: it has not run in a clone")),
        Some(_) if !task.has_change() => {
            Err(invalid!("task {id} has no work to land: it changed nothing"))
        }
        Some(work) if !work.conflicts.is_empty() => Err(invalid!(
            "the work of task {id} still has conflicts in {}",
            text::listed(&work.conflicting_paths(), 20)
        )),
        Some(_) => Ok(()),
    }
}

/// To land a task in review is to accept it. One that waits to land is tried again at once.
pub fn land(tx: &Tx, name: &TaskRef, ask: Ask, by: &Actor) -> Result<Task> {
    authorize(tx, by, Action::Land, Some(name))?;
    let mut task = tx.named(name)?;
    check(&task)?;
    let is_there = |landed: &Landed| landed.target.branch == ask.branch && !ask.was_dropped;
    let is_unchanged = task.target() == Some(&ask.branch) && ask.method.is_none();
    if task.landed.as_ref().is_some_and(is_there) || (task.landing_run().is_some() && is_unchanged)
    {
        return Ok(task);
    }
    status::refuse_while_landing(&task)?;

    let is_judged = task.status == Status::Review || is_set_back(&task);
    task.land = Some(ask.branch);
    task.landed = None;
    let landing = task.landing.get_or_insert_default();
    landing.method = ask.method.or(landing.method);
    landing.rounds = 0;
    landing.setback = None;
    landing.forget_merged_request();
    refuse_circle(tx, &task)?;
    forget_red_target(tx, &task)?;
    if is_judged {
        approve::approve(tx, &mut task, ask.work, by)?;
    } else {
        // The person asks under the config as it is now.
        task.gate.demands = Demands::default();
        if task.approver().is_none() {
            task.approve(Approver::Person);
        }
        status::change(tx, &mut task, Transition::Pass)?;
    }
    tx.emit(task.id, EventKind::Landing, json!({"branch": task.land}))?;
    Ok(task)
}

/// The person may have mended what made it fail, with no commit.
fn forget_red_target(tx: &Tx, task: &Task) -> Result<()> {
    let name = queue::name_of(task);
    let state = tx.queue_state(&name)?;
    if state.red.is_none() {
        Ok(())
    } else {
        tx.save_queue_state(&name, &QueueState { red: None, ..state })
    }
}

/// Refuses a task whose target is its own branch, or that of a task which lands on it in turn.
pub fn refuse_circle(tx: &Tx, task: &Task) -> Result<()> {
    let (Some(mut target), Some(own)) = (task.target(), &task.branch) else { return Ok(()) };
    let mut others = tx.landing_tasks()?;
    others.retain(|other| other.id != task.id && other.repo() == task.repo());
    let mut way = vec![own.as_str()];
    while !way.contains(&target) {
        way.push(target);
        let next = others.iter().find(|other| other.branch.as_deref() == Some(target));
        let Some(next) = next.and_then(Task::target) else { return Ok(()) };
        target = next;
    }
    Err(invalid!("task {} cannot land there: {} -> {target} is a cycle", task.id, way.join(" -> ")))
}
