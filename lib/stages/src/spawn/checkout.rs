//! The git workspace that a run needs, and the work that it starts from.

use kb_board::{Landing, Outcome, RunKind, Work, Workspace};
use kb_config::Profile;
use kb_host::Home;
use kb_host::git::{Checkout, LastAttempt, OnTarget, Original, ParentWork, ThrowawayCopy};
use kb_prompts::facts::{Facts, Parent};
use std::path::{Path, PathBuf};

pub fn plan(
    facts: &Facts,
    profile: &Profile,
    path: &Path,
    bundles: Vec<PathBuf>,
) -> Option<Checkout> {
    let Facts { task, run, .. } = facts;
    Some(Checkout {
        task: task.id,
        title: task.title.clone(),
        run: Some(run.id),
        repo: task.repo()?.into(),
        path: path.into(),
        branch: task.branch.clone().or(task.is_goal().then(|| format!("kb/goal-{}", task.id)))?,
        base: task.base.clone(),
        queued_on: task.queued_on.clone(),
        parents: facts.parents.iter().filter_map(work_of).collect(),
        last: last_attempt(facts),
        bundles,
        is_for_check: run.kind == RunKind::Check,
        copy: profile.copy.iter().map(Into::into).collect(),
        max_snapshot: run.limits.max_snapshot.0.map(|most| most.0),
        target: task.landing.as_ref().and_then(target_to_merge),
        is_sandboxed: run.sandbox.is_some(),
    })
}

/// The workspace of a run that must not change the task's own.
pub fn copy(
    home: &Home,
    facts: &Facts,
    profile: &Profile,
    kind: &Workspace,
    bundles: &[PathBuf],
) -> Option<ThrowawayCopy> {
    let Facts { task, run, .. } = facts;
    let path = home.copy(task.id);
    let checkout = plan(facts, profile, &path, bundles.into());
    let of = match (checkout, task.work.clone()) {
        (Some(mut checkout), _) if task.is_goal() => {
            // A later task may have resolved what conflicts between earlier ones.
            checkout.parents.reverse();
            checkout.base = checkout.base.or(checkout.queued_on.clone());
            // A planner does without the work that conflicts, and the check fails on it.
            Original::Start { checkout, needs_all: run.kind != RunKind::Plan }
        }
        _ if !run.is_review() => return None,
        (Some(checkout), Some(Work { base, commit, .. })) => {
            Original::Work { checkout, base, commit, patch: home.run_dir(run.id).patch() }
        }
        _ => Original::Folder(home.workspace(task.id, kind)),
    };
    Some(ThrowawayCopy { path, of })
}

fn target_to_merge(landing: &Landing) -> Option<OnTarget> {
    let Some(setback) = landing.setback.clone() else {
        return landing.earlier.as_ref().and_then(OnTarget::of);
    };
    Some(OnTarget { target: setback.target, commit: setback.commit, stands_for: setback.base })
}

fn work_of(parent: &Parent) -> Option<ParentWork> {
    let work = parent.task.work.as_ref()?;
    Some(ParentWork {
        task: parent.task.id,
        repo: parent.task.repo()?.into(),
        branch: work.branch.clone(),
        commit: work.commit.clone(),
        landed: parent.task.landed.as_ref().and_then(OnTarget::of),
    })
}

fn last_attempt(facts: &Facts) -> Option<LastAttempt> {
    let task = &facts.task;
    let (run, salvage) = facts.work()?;
    let changes =
        run.changes.clone().filter(|changes| Some(&changes.branch) == task.branch.as_ref())?;
    let mut last = LastAttempt {
        run: run.id,
        is_local: run.host == facts.run.host,
        base: changes.base,
        head: changes.head,
        draft: salvage.as_ref().and_then(|salvage| salvage.commit.clone()),
        conflicts: Vec::new(),
    };
    if let Some(work) = task.work.clone() {
        if matches!(run.outcome, Some(Outcome::Completed | Outcome::VerifyFailed)) {
            // Its leftovers were committed.
            last.head.clone_from(&work.commit);
        }
        last.base = work.base;
        last.draft = Some(work.commit);
        last.conflicts = work.conflicts;
    }
    Some(last)
}
