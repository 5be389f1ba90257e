//! A claim of success is weighed against the work that stands behind it.

use super::conclude::{self, Conclusion};
use crate::limits::Finish;
use crate::*;

/// Turns a claim into a run of the check alone, if that is all that the task needs.
pub fn make_check_if_pending(tx: &Tx, task: &Task, run: &mut Run) -> Result<()> {
    // A commit can be checked on any host, and other files only where they are.
    let has_files =
        task.repo().is_some() || task.is_goal() || task.last_host.as_ref() == Some(&run.host);
    if !task.awaits_check() || !has_files {
        return Ok(());
    }
    run.kind = RunKind::Check;
    run.limits.finish = Finish::Exit;
    if let Some(last) = tx.latest_run(task.id)? {
        run.summary = last.summary;
        run.metadata = last.metadata;
    }
    Ok(())
}

/// A success in a git workspace stands only if its work is saved and merged.
pub fn examine(task: &Task, run: &Run, ending: &Ending, conclusion: Conclusion) -> Conclusion {
    let is_judged = matches!(conclusion.outcome, Outcome::Completed | Outcome::VerifyFailed);
    let other = |outcome, cause, error: String| Conclusion {
        outcome,
        cause: Some(cause),
        error: Some(error),
    };
    // Even if the run was cut short after it, or the next would be the check alone.
    if let Some(objection) = &ending.objection
        && conclusion.outcome != Outcome::Cancelled
        && conclude::worker_succeeded(run.verdict, run.limits.finish, &ending.course)
    {
        let (cause, error) = explain(objection);
        return other(Outcome::Crashed, cause, error);
    }
    if !is_judged || !run.is_supervised() || task.repo().is_none() || task.is_goal() {
        return conclusion;
    }
    if let Some(work) = ending.work.as_ref().filter(|work| !work.conflicts.is_empty()) {
        let files = work.conflicting_paths().join(", ");
        let error =
            format!("the merge is not finished; it has conflicts in: {}", text::head(&files, 900));
        // A run of the check alone had no worker to finish it.
        let outcome =
            if run.kind == RunKind::Check { Outcome::Reclaimed } else { Outcome::Crashed };
        return other(outcome, Cause::MergeConflict, error);
    }
    if conclusion.outcome != Outcome::Completed {
        return conclusion;
    }
    match (&ending.changes, ending.course.halt, &ending.unpublished) {
        (None, Some(cause), _) if cause != Cause::ExitGrace => conclude::halted(run, cause).into(),
        (None, ..) => {
            let why =
                ending.salvage.commit_error.as_deref().unwrap_or("its workspace was not found");
            other(Outcome::Crashed, Cause::Unsaved, format!("its work could not be saved: {why}"))
        }
        (_, _, Some(Unpublished::BranchMoved)) => {
            let error = "its branch gained commits meanwhile, which must be merged in and checked";
            other(Outcome::Reclaimed, Cause::BranchMoved, error.into())
        }
        _ => conclusion,
    }
}

fn explain(objection: &Objection) -> (Cause, String) {
    match objection {
        Objection::Protected(paths) => {
            let paths = text::inert(&text::listed(paths, 10));
            (Cause::Protected, format!("it changes what `protect` forbids; put back {paths}"))
        }
        Objection::Hook(output) => {
            let output = text::inert(&text::uncoloured(text::tail(output.trim(), 900)));
            (
                Cause::Hook,
                format!("the pre-commit hook refuses what was left uncommitted: {output}"),
            )
        }
    }
}

/// What the run keeps of its work, once a later one has replaced the task's.
pub fn changes(ending: &Ending) -> Option<Changes> {
    let work = ending.work.as_ref().map(|work| work.commit.clone());
    ending.changes.clone().map(|changes| Changes { work, ..changes })
}

/// Why a success must stop in `review`, whatever the task's `review` says.
pub fn doubt(task: &Task, run: &Run, ending: &Ending) -> Option<String> {
    let work = ending.work.as_ref().filter(|_| !run.is_delegated())?;
    if !work.is_on_branch() {
        let why = match &ending.unpublished {
            Some(Unpublished::Refused(why)) => why,
            _ => "git did not finish",
        };
        return Some(format!("the branch {} was not set to the work: {why}", work.branch));
    }
    if task.approver() == Some(Approver::Person) {
        return None;
    }
    if let Some(error) = &work.error {
        return Some(format!("its work is not whole: {error}"));
    }
    let must_change = run.limits.require_change.unwrap_or(task.command.is_none());
    let exception = if work.is_empty() { "" } else { " apart from .gitignore" };
    (must_change && task.has_changed_nothing())
        .then(|| format!("it reported success, but changed nothing{exception}"))
}

/// Gives the task what a closed run left, and notes whether only its check remains.
pub fn absorb(task: &mut Task, run: &Run, ending: &Ending) {
    if let Some(work) = &ending.work {
        let verified = ending.course.step == Step::Verify && ending.course.went_well();
        // A check finds the leftovers committed, but it was still kb that did so.
        let was_uncommitted =
            task.work.as_ref().is_some_and(|old| old.commit == work.commit && old.uncommitted);
        let uncommitted = work.uncommitted || was_uncommitted;
        let Checked { proof, proof_detail, flags, .. } =
            if verified { ending.checked.clone() } else { Checked::default() };
        let flags = Flag::gather(flags.into_iter().chain(work.flags.clone()));
        let work =
            Work { run: run.id, verified, uncommitted, proof, proof_detail, flags, ..work.clone() };
        let has_taken_in = task.work.as_ref().is_some_and(|old| old.taken_in != work.taken_in);
        match task.gate.approval.clone().and_then(|old| carried(old, &work, has_taken_in)) {
            Some(approval) => task.gate.approval = Some(approval),
            None => task.gate.suspend_approval(),
        }
        task.work = Some(work);
    }
    task.gate.turn = still_needs_check(task, run, ending).then_some(Turn::Check);
}

/// An approval passes only to what kb has computed from the very change that it names. That may
/// include commits which are on its pull request already, since their authors have write access.
fn carried(approval: Approval, work: &Work, has_taken_in: bool) -> Option<Approval> {
    if work.computed_from.as_ref() != Some(&approval.change) || !work.conflicts.is_empty() {
        return None;
    }
    let change = if has_taken_in { work.change() } else { approval.change };
    let restacked = Some(work.change()).filter(|restacked| *restacked != change);
    Some(Approval { change, restacked, ..approval })
}

/// Gives the task its approval back if its new work is a mechanical repair, and says whether it did.
/// The first work of a revert gets its approval in the same way, with no repair.
pub fn revive_approval(task: &mut Task, is_after_repair: bool) -> bool {
    let Some(work) = &task.work else { return false };
    let is_repaired = |old: &mut Approval| work.mechanical_repair_of.as_ref() == Some(&old.change);
    let Some(old) = task.gate.suspended.take_if(is_repaired) else { return false };
    let change = work.change();
    if let Some(seen) = task.gate.seen.as_mut().filter(|_| old.by == Approver::Person) {
        seen.change = change.clone();
    }
    task.gate.approval = Some(Approval { change, by: old.by, restacked: None, is_after_repair });
    // Each conflict takes a move of the target, so these cannot go on for ever.
    if let Some(landing) = &mut task.landing
        && landing.setback.as_ref().is_some_and(|setback| !setback.files.is_empty())
    {
        landing.rounds = landing.rounds.saturating_sub(1);
    }
    true
}

fn still_needs_check(task: &Task, run: &Run, ending: &Ending) -> bool {
    let was_not_judged = matches!(run.outcome, Some(Outcome::Reclaimed | Outcome::SpawnFailed));
    let needs_worker = run.cause == Some(Cause::MergeConflict);
    if !was_not_judged
        || needs_worker
        || matches!(run.kind, RunKind::Delegated | RunKind::Manual | RunKind::Plan)
    {
        return false;
    }
    let has_same_work = ending.work.is_none() || task.approver().is_some();
    if run.started_at.is_none() || (run.kind == RunKind::Check && has_same_work) {
        return task.awaits_check();
    }
    // Work that is not whole, as after a power cut, needs its worker again and not only a check.
    let is_saved =
        task.repo().is_none() || ending.work.as_ref().is_some_and(|work| work.error.is_none());
    let has_succeeded = conclude::worker_succeeded(run.verdict, run.limits.finish, &ending.course);
    is_saved && has_succeeded
}
