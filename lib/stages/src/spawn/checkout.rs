//! The git workspace that a run needs, and the work that it starts from.

use kb_board::{Approval, Outcome, RunKind, Setback, Work, Workspace};
use kb_config::Profile;
use kb_host::Home;
use kb_host::git::{AncestorWork, Checkout, LastAttempt, OnTarget, Original, ThrowawayCopy};
use kb_prompts::facts::{Facts, Parent};
use std::path::{Path, PathBuf};

pub fn plan(
    facts: &Facts,
    profile: &Profile,
    path: &Path,
    bundles: Vec<PathBuf>,
) -> Option<Checkout> {
    let Facts { task, run, .. } = facts;
    let landing = task.landing.clone().unwrap_or_default();
    let mut demands = task.demands();
    if run.is_takeover() {
        demands.evidence.protect = Default::default();
    }
    Some(Checkout {
        task: task.id,
        title: task.title.clone(),
        run: Some(run.id),
        repo: task.repo()?.into(),
        path: path.into(),
        branch: task.branch.clone().or(task.is_goal().then(|| format!("kb/goal-{}", task.id)))?,
        base: task.base.clone().or(task.queued_on.clone().filter(|_| task.is_goal())),
        queued_on: task.queued_on.clone(),
        ancestors: ancestors(facts),
        last: last_attempt(facts),
        bundles,
        is_for_check: run.kind == RunKind::Check,
        copy: profile.copy.iter().map(Into::into).collect(),
        max_snapshot: run.limits.max_snapshot.0.map(|most| most.0),
        target: task.planned_target(),
        setback: landing.setback.map(|Setback { target, commit, .. }| OnTarget { target, commit }),
        approved: task
            .gate
            .approval
            .as_ref()
            .or(task.gate.suspended.as_ref())
            .map(|one| one.change.clone()),
        reverse: landing.reverse,
        earlier: landing.earlier,
        push: landing.request.map(|request| request.push),
        is_sandboxed: run.sandbox.is_some(),
        setup: profile.setup.clone().filter(|_| run.kind != RunKind::Check),
        first_base: task.work.as_ref().and_then(|work| work.first_base.clone()),
        secret_lines: task.work.iter().flat_map(|work| work.secret_lines.clone()).collect(),
        commands: demands.commands().chain(&profile.setup).cloned().collect(),
        evidence: demands.evidence,
        variables: Vec::new(),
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
        (Some(checkout), _) if run.kind == RunKind::Plan => Original::Start(checkout),
        _ if !run.is_review() => return None,
        (Some(checkout), Some(Work { base, commit, .. })) => {
            Original::Work { checkout, base, commit, patch: home.run_dir(run.id).patch() }
        }
        _ => Original::Folder(home.workspace(task.id, kind)),
    };
    Some(ThrowawayCopy { path, of })
}

/// Each parent's work, after what that was checked with. A task that two ways lead to comes once.
fn ancestors(facts: &Facts) -> Vec<AncestorWork> {
    let mut all = Vec::<AncestorWork>::new();
    for Parent { task: parent, built_on, .. } in facts.parents.iter().chain(&facts.below) {
        let (Some(work), Some(repo)) = (&parent.work, parent.repo()) else { continue };
        let landed = parent.landed.as_ref().map(OnTarget::of);
        let own = AncestorWork {
            task: parent.id,
            repo: repo.into(),
            branch: work.branch.clone(),
            start: work.start.clone(),
            change: work.change(),
            landed,
        };
        for (earlier, landed) in built_on.iter().filter(|_| own.landed.is_none()) {
            if all.iter().all(|known| known.task != earlier.task) {
                let (change, landed) = (earlier.change.clone(), landed.as_ref().map(OnTarget::of));
                all.push(AncestorWork { task: earlier.task, change, landed, ..own.clone() });
            }
        }
        match all.iter_mut().find(|known| known.task == own.task) {
            Some(older) => *older = own,
            None => all.push(own),
        }
    }
    all
}

fn last_attempt(facts: &Facts) -> Option<LastAttempt> {
    let task = &facts.task;
    let (run, salvage) = facts.work()?;
    let changes =
        run.changes.clone().filter(|changes| Some(&changes.branch) == task.branch.as_ref())?;
    let mut last = LastAttempt {
        run: run.id,
        is_local: run.host == facts.run.host,
        start: changes.base.clone(),
        base: changes.base,
        head: changes.head,
        draft: salvage.as_ref().and_then(|salvage| salvage.commit.clone()),
        conflicts: Vec::new(),
        taken_in: None,
    };
    if let Some(work) = task.work.clone() {
        if matches!(run.outcome, Some(Outcome::Completed | Outcome::VerifyFailed)) {
            // Its leftovers were committed.
            last.head.clone_from(&work.commit);
        }
        (last.start, last.base) = (work.start, work.base);
        last.draft = Some(work.commit);
        last.conflicts = work.conflicts;
        last.taken_in = work.taken_in;
    }
    // A restack of a restack would lose whatever a parent had in it only for a while.
    let is_approved_check = facts.run.kind == RunKind::Check && task.approver().is_some();
    if let Some(Approval { change, .. }) = task.gate.approval.clone().filter(|_| is_approved_check)
    {
        (last.base, last.draft) = (change.base, Some(change.commit));
    }
    Some(last)
}
