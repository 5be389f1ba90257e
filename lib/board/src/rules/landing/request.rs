//! A task that lands by a pull request. It stays `landing` until that is merged.

use super::queue;
use crate::rules::link;
use crate::rules::status::{self, Transition};
use crate::*;
use serde_json::json;

/// The parent on whose open request the task's can be stacked, given the ancestors that are not
/// done. A request has one base, so that parent must have all the others under it.
pub fn stackable_on<'a>(tx: &Tx, undone: &'a [Task]) -> Result<Option<&'a Task>> {
    for parent in undone {
        // A base must be a branch of the target's own repository, and not of a fork.
        let is_a_base = |own: &PullRequest| {
            own.awaits.is_some() && Some(&own.push.remote) == own.push.target.remote.as_ref()
        };
        let mut is_on_top = parent.request().is_some_and(is_a_base);
        for other in undone {
            is_on_top = is_on_top && link::descends_from(tx, parent.id, other.id)?;
        }
        if is_on_top {
            return Ok(Some(parent));
        }
    }
    Ok(None)
}

/// Whether the task's next step is the forge's. Once the parent that it was stacked on
/// is merged or unlinked, it is a landing run's, which moves it onto the target.
pub fn is_waiting(tx: &Tx, task: &Task) -> Result<bool> {
    let request = task.request().filter(|own| own.awaits.is_some() && task.landing_run().is_none());
    match request.map(|request| request.push.parent) {
        None => Ok(false),
        Some(None) => Ok(true),
        Some(Some(parent)) => {
            Ok(queue::undone_ancestors(tx, task)?.iter().any(|other| other.id == parent))
        }
    }
}

/// Whether only a person, here or on the forge, can move the task on.
pub fn needs_person(tx: &Tx, task: &Task) -> Result<bool> {
    Ok(task.awaited_on_forge().is_some_and(Awaited::needs_person) && is_waiting(tx, task)?)
}

/// The caller saves the task.
pub(super) fn note_push(task: &mut Task, push: Push) {
    let landing = task.landing.get_or_insert_default();
    let request = landing.request.get_or_insert_with(|| PullRequest::of(push.clone()));
    let last = std::mem::replace(&mut request.push, push);
    if (&last.change, &last.base) != (&request.push.change, &request.push.base) {
        request.earlier_pushes.push(last);
    }
    (request.wants_tip, request.is_followed) = (false, true);
}

/// For a task whose push has been noted.
pub(super) fn await_pass(tx: &Tx, mut task: Task) -> Result<()> {
    status::apply(&mut task, Transition::Pass, tx.now.wall)?;
    let landing = task.landing.get_or_insert_default();
    landing.request.iter_mut().for_each(|request| request.awaits = Some(Awaited::Pass));
    task.reason = Some(pushed_reason(landing.url.as_deref()));
    tx.save_task(&mut task)
}

pub(in crate::rules) fn pushed_reason(url: Option<&str>) -> String {
    match url {
        Some(url) => format!("{url} has its work, and waits for kb-forge to look at it"),
        None => "its branch is pushed, and waits for kb-forge to open the pull request".into(),
    }
}

/// The task's next run merges what is on the request's branch into its work, and checks that.
pub(in crate::rules) fn take_in(tx: &Tx, task: &mut Task) -> Result<()> {
    status::change(tx, task, Transition::Recheck)?;
    let reason = "someone has pushed to its pull request, and it takes that in";
    tx.emit(task.id, EventKind::Restacked, json!({"reason": reason}))
}

/// Moves a task whose request has been merged or closed, unless a run has it.
pub(in crate::rules) fn settle(tx: &Tx, task: &mut Task) -> Result<()> {
    let is_free = task.run.is_none() && task.landing_run().is_none();
    match task.request().filter(|own| own.is_followed && is_free).and_then(|own| own.end.clone()) {
        Some(RequestEnd::Merged { branch, commit, work }) => finish(tx, task, branch, commit, work),
        Some(RequestEnd::Closed) => block(tx, task),
        None => Ok(()),
    }
}

/// Even a task that was cancelled is done, since its work is on the target.
fn finish(tx: &Tx, task: &mut Task, branch: String, commit: String, work: String) -> Result<()> {
    let landing = task.landing.get_or_insert_default();
    let Some(request) = &mut landing.request else { return Ok(()) };
    request.is_followed = false;
    let landed = Landed {
        target: Target { branch, ..request.push.target.clone() },
        run: request.push.run,
        url: landing.url.take(),
        at: tx.now.wall,
        checked: task.work.as_ref().is_some_and(|work| work.verified),
        before: None,
        commit,
        work,
    };
    task.result = task.result.take().or(landing.first_summary.clone());
    let mut payload = json!(landed);
    payload["note"] = json!(landed.url);
    task.landed = Some(landed);
    status::change(tx, task, Transition::Merge)?;
    queue::end_waits_for_parent(tx, task.id)?;
    tx.emit(task.id, EventKind::Landed, payload)
}

fn block(tx: &Tx, task: &mut Task) -> Result<()> {
    let url = task.request_url().unwrap_or_default().to_owned();
    forget_number(task);
    if task.status.is_final() {
        return tx.save_task(task);
    }
    let reason = closed_reason(task.id, &url);
    let setback = setback(task, format!("{url} was closed with no merge"));
    task.landing.get_or_insert_default().setback = Some(Setback { url: Some(url), ..setback });
    status::change(tx, task, Transition::Block(Some(reason.clone())))?;
    tx.emit(task.id, EventKind::Blocked, json!({"reason": reason}))
}

pub(in crate::rules) fn closed_reason(task: TaskId, url: &str) -> String {
    format!(
        "{url} was closed with no merge; reopen it there, or `kb unblock {task}` for more work \
         and a new pull request, or `kb cancel {task}`"
    )
}

/// The caller saves the task.
pub(in crate::rules) fn forget_number(task: &mut Task) {
    let landing = task.landing.get_or_insert_default();
    landing.url = None;
    if let Some(request) = &mut landing.request {
        request.closed = request.number.take().or(request.closed);
        request.end = None;
        request.unanswered.clear();
    }
}

/// One that leaves the task's work on the commit that it stands on.
pub fn setback(task: &Task, reason: String) -> Setback {
    let push = task.request().map(|request| &request.push);
    Setback {
        target: push.map(|push| push.target.clone()).unwrap_or_default(),
        run: push.map(|push| push.run).unwrap_or_default(),
        commit: task.work.as_ref().map(|work| work.start.clone()).unwrap_or_default(),
        url: task.request_url().map(Into::into),
        reason,
        ..Setback::default()
    }
}
