//! The part of the board that a sandboxed run has, and what it passes on to the tasks that it adds.

use crate::*;
use std::collections::BTreeSet;

/// What a sandboxed run may edit. None of them bears on where or how a task runs.
pub const EDITABLE: [&str; 5] = ["title", "body", "metadata", "priority", "not_before"];

/// The tasks that any attempt at the run's task has added or delegated.
pub fn offspring(tx: &Tx, run: &Run) -> Result<Vec<TaskId>> {
    let mut ids = Vec::new();
    for attempt in tx.runs(run.task)? {
        ids.extend(tx.added_by(attempt.id)?);
        ids.extend(tx.delegates(attempt.id)?.iter().map(|child| child.task));
    }
    Ok(ids)
}

/// Its own task, all that this depends on, and its offspring.
pub fn visible(tx: &Tx, run: &Run) -> Result<BTreeSet<TaskId>> {
    let mut ids = BTreeSet::from([run.task]);
    let mut open = vec![run.task];
    while let Some(id) = open.pop() {
        open.extend(tx.parents(id)?.into_iter().filter(|&parent| ids.insert(parent)));
    }
    ids.extend(offspring(tx, run)?);
    Ok(ids)
}

/// The sandbox that bounds the tasks which `run` adds.
pub(super) fn to_hand_down(run: &Run) -> Option<Confinement> {
    let own = run.sandbox.clone()?;
    Some(Confinement { gives_way: own.gives_way && run.kind == RunKind::Plan, ..own })
}

/// Another profile has its own login, variables and files, which a task for it would gain.
pub(super) fn may_assign(run: &Run, profile: &str) -> bool {
    let listed = run.sandbox.iter().flat_map(|sandbox| &sandbox.may_assign);
    listed.chain(&run.profile).chain(&run.fallback_for).any(|name| name == profile)
}

/// Why a run of `own` may not add `spec`, if it may not. Each would be a way out of the sandbox or round a review.
pub(super) fn objection(own: &Task, run: &Run, spec: &Spec) -> Option<String> {
    let is_own_place = |workspace: &Workspace| {
        *workspace == Workspace::Scratch || Some(workspace) == own.workspace.as_ref()
    };
    let lands_elsewhere =
        |branch: &String| branch != NO_TARGET && Some(&**branch) != target_for(own, spec);
    Some(if !spec.workspace.as_ref().is_none_or(is_own_place) {
        "a `workspace` other than scratch or its own; leave that out".into()
    } else if spec.branch.is_some() {
        "a `branch`".into()
    } else if spec.base.is_some() && spec.base != own.base.clone().or(own.queued_on.clone()) {
        "a `base` other than its own".into()
    } else if spec.land.as_ref().is_some_and(lands_elsewhere) {
        "a `land` other than its own, or that with a `verify` or `command`".into()
    } else if spec.review == Some(false) && run.limits.review {
        "no `review`, since its own task has one".into()
    } else if own.reviewer().is_some()
        && spec.reviewer.as_ref().is_some_and(|name| own.reviewer() != Some(name))
    {
        "another `reviewer` than its own task has".into()
    } else if spec.tenant.is_some() && spec.tenant != own.tenant {
        "another `tenant`".into()
    } else {
        return None;
    })
}

/// Work that chooses its own check lands only by a person's `kb land`.
fn target_for<'a>(own: &'a Task, spec: &Spec) -> Option<&'a str> {
    own.target().filter(|_| spec.verify.is_none() && spec.command.is_none())
}

/// Settles what `spec` leaves open, so that no profile's defaults can widen it.
pub(super) fn pass_limits_on(own: &Task, run: &Run, spec: &mut Spec) {
    spec.workspace = spec.workspace.take().or(own.workspace.clone());
    if spec.workspace.as_ref().and_then(Workspace::repo).is_some() && spec.land.is_none() {
        spec.land = Some(target_for(own, spec).unwrap_or(NO_TARGET).into());
    }
    if run.limits.review {
        spec.review = Some(true);
    }
    spec.reviewer = spec.reviewer.take().or(own.reviewer().map(Into::into));
    spec.tenant.clone_from(&own.tenant);
}
