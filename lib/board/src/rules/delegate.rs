//! Starting a piece of work for a caller that waits.
//!
//! A child's task is made and leased in one transaction, and its one run leaves
//! it `done` or `cancelled`. So it is never `ready`: no tick can start it, retry
//! it or hold it back.

use super::access::{Action, authorize};
use super::{claim, money::Spending, steer};
use crate::policy::Policy;
use crate::*;
use serde_json::json;

pub struct ChildSpec {
    /// Its `assignee` is a profile of the config.
    pub task: Spec,
    pub role: Role,
    pub toolsets: Toolsets,
}

/// The children of `parent` that are still open, from all its calls.
pub fn open_children(tx: &Tx, parent: RunId) -> Result<Vec<Run>> {
    Ok(tx.open_runs()?.into_iter().filter(|run| run.parent_run == Some(parent)).collect())
}

/// `None` while the parent has as many children as it may.
pub fn start(
    tx: &Tx,
    policy: &Policy,
    host: &str,
    by: &Actor,
    child: &ChildSpec,
) -> Result<Option<Run>> {
    let parent = authorize(tx, by, Action::Delegate, None)?;
    let bounds = &policy.delegation;
    let name = child.task.assignee.as_deref();
    authorize(tx, by, Action::Assign(name.unwrap_or_default()), None)?;
    let profile = policy.profile(name).ok_or_else(|| invalid!("there is no such profile"))?;
    let mut task = Task { delegated: true, ..Task::default() };
    child.task.clone().apply(&mut task, tx.now.wall);
    let mut limits = profile.limits_for(&task);
    // A follow-up task would be a way round its toolsets and its depth.
    limits.review = false;
    limits.max_followups = 0;
    limits.toolsets = limits.toolsets.within(child.toolsets);
    limits.auto_approve = bounds.auto_approve.unwrap_or(limits.auto_approve);

    if let Some(parent) = &parent {
        if open_children(tx, parent.id)?.len() >= bounds.max_concurrent_children.get() as usize {
            return Ok(None);
        }
        let above = tx.task(parent.task)?;
        task.tenant = above.tenant;
        task.goal = above.goal;
        task.sandbox = parent.sandbox.clone().map(|own| Confinement { gives_way: false, ..own });
        if parent.profile.as_deref() == name && parent.fallback_for.is_none() {
            task.model = task.model.or(above.model);
        }
        limits.toolsets = limits.toolsets.within(parent.limits.toolsets);
    }
    if profile.is_agent && Spending::today(tx)?.is_spent(name, &limits) {
        return Err(invalid!("today's daily_cost is spent"));
    }

    tx.insert_task(&mut task)?;
    tx.emit(task.id, EventKind::Added, json!({"title": task.title, "delegated": true}))?;
    claim::fix_branch(&mut task);
    let depth = parent.as_ref().map_or(0, |parent| parent.depth) + 1;
    let mut run = Run {
        kind: RunKind::Delegated,
        depth,
        role: if depth >= bounds.max_depth() { Role::Leaf } else { child.role },
        parent_run: by.run_id(),
        sandbox: profile.sandbox_for(&task),
        host: host.into(),
        limits,
        ..claim::new_run(tx, &task)
    };
    run.expire_in(run.limits.pickup.0, &tx.now);
    let (task, run) = claim::open(tx, task, run)?;
    if let Some(parent) = &parent {
        tx.emit(
            parent,
            EventKind::Delegated,
            json!({"task": task.id, "run": run.id, "title": task.title}),
        )?;
    }
    Ok(Some(run))
}

/// Asks for the end of each open child of `parent`, and returns those that have a process to wait for.
pub fn recall(tx: &Tx, parent: RunId) -> Result<Vec<Run>> {
    for child in open_children(tx, parent)? {
        steer::request(tx, child, Request::Release)?;
    }
    open_children(tx, parent)
}
