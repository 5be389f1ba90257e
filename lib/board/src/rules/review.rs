//! `kb accept` and `kb reject`. A person's word counts at once, and a reviewer's when its run closes.

use super::access::{Action, authorize};
use super::approve::approve;
use super::status::{self, Transition, wrong_status};
use super::{close, goal, notes};
use crate::*;
use serde_json::json;

const MESSAGE_BYTES: usize = 32 << 10;

/// What exactly a person accepts.
#[derive(Debug, Clone, Default)]
pub struct Acceptance {
    /// The commit that the task's work must still be, or the start of its id.
    pub commit: Option<String>,
    /// That work as the repository has it now, if that is not as the board has it.
    pub work: Option<Work>,
    /// What was found. A person's becomes a comment.
    pub summary: Option<String>,
    /// The message of the commit that lands it.
    pub message: Option<String>,
    /// The part of that work which is accepted, if that is not all of it.
    pub part: Option<Part>,
}

/// A task's work, less its changes to some paths.
#[derive(Debug, Clone)]
pub struct Part {
    pub work: Work,
    pub without: Vec<String>,
}

/// Work that a person has added to is checked before the task is done.
pub fn accept(tx: &Tx, name: &TaskRef, acceptance: Acceptance, by: &Actor) -> Result<Task> {
    let verdict = Verdict::new(VerdictKind::Accepted, acceptance.summary);
    verdict.check()?;
    if acceptance.message.is_some() || acceptance.part.is_some() {
        authorize(tx, by, Action::ChooseWhatLands, Some(name))?;
    }
    if let Some(reviewer) = authorize(tx, by, Action::Review, Some(name))?.filter(Run::is_review) {
        return close::record_verdict(tx, &reviewer, verdict);
    }
    let mut task = tx.named(name)?;
    pass_over_reviewer(tx, &mut task)?;
    if !matches!(task.status, Status::Review | Status::Landing | Status::Done) {
        return Err(wrong_status(&task, "only a task in review can be accepted"));
    }
    let is_in_review = task.status == Status::Review;
    let news = acceptance.work.filter(|_| is_in_review);
    let commit = news.as_ref().or(task.work.as_ref()).map(|work| &work.commit);
    match (&acceptance.commit, commit) {
        (Some(_), None) => return Err(invalid!("task {} has no commit as its work", task.id)),
        (Some(wanted), Some(commit)) if !commit.starts_with(wanted) => {
            return Err(invalid!(
                "the work of task {} is now {commit}, not {wanted}; look at it again",
                task.id
            ));
        }
        _ => {}
    }
    if let Some(message) = acceptance.message {
        set_message(tx, &mut task, message)?;
    }
    match (&acceptance.part, task.status) {
        (_, Status::Review) => {}
        (None, _) => return Ok(task),
        (Some(_), Status::Landing) => status::refuse_while_landing(&task)?,
        (Some(_), _) => return Err(wrong_status(&task, "it is too late to leave files out")),
    }
    let (part, without) = acceptance.part.map(|part| (part.work, part.without)).unzip();
    if task.is_goal() {
        goal::accept(tx, &mut task)?;
        tx.emit(task.id, EventKind::Accepted, json!({"by": by.run_id(), "commit": null}))?;
    } else {
        approve(tx, &mut task, part.or(news), by)?;
    }
    let left_out =
        without.map(|paths| format!("without its changes to {}", text::listed(&paths, 100)));
    for said in left_out.into_iter().chain(verdict.text) {
        notes::insert_comment(tx, &task, &by.name(), format!("Accepted in review: {said}"), by)?;
    }
    Ok(task)
}

/// It can be set until the task lands. One that a hook has refused is then tried again.
fn set_message(tx: &Tx, task: &mut Task, message: String) -> Result<()> {
    let message = message.replace("\r\n", "\n").trim_start_matches('\u{feff}').trim().to_owned();
    if message.is_empty() || message.len() > MESSAGE_BYTES || message.contains('\0') {
        return Err(invalid!("a commit message must be text, of 1 to {MESSAGE_BYTES} bytes"));
    }
    if task.work.is_none() || task.landed.is_some() || task.is_goal() {
        return Err(invalid!(
            "task {} has no change left to land, so it needs no message",
            task.id
        ));
    }
    status::refuse_while_landing(task)?;
    task.landing.get_or_insert_default().message = Some(message);
    if task.wait().is_some() {
        status::change(tx, task, Transition::Pass)
    } else {
        tx.save_task(task)
    }
}

/// A person need not wait for an agent that has not begun its review.
fn pass_over_reviewer(tx: &Tx, task: &mut Task) -> Result<()> {
    if task.awaits_review() && task.status != Status::Review {
        status::change(tx, task, Transition::Review)?;
    }
    Ok(())
}

/// For whoever is about to complete the task by hand. It does nothing if the task has moved on.
pub fn replace_work(tx: &Tx, id: TaskId, work: Work, by: &Actor) -> Result<()> {
    authorize(tx, by, Action::GiveVerdict, Some(&TaskRef::Id(id)))?;
    let mut task = tx.task(id)?;
    if task.status.is_final()
        || task.status == Status::Landing
        || task.work.as_ref().is_none_or(|old| old.run != work.run || *old == work)
    {
        return Ok(());
    }
    task.work = Some(work);
    tx.save_task(&mut task)?;
    tx.emit(id, EventKind::Edited, json!({"fields": ["work"]}))
}

/// Sends the task back, as no failure. The reason is a comment, so every later brief has it.
pub fn reject(tx: &Tx, name: &TaskRef, reason: &str, by: &Actor) -> Result<Task> {
    let verdict = Verdict::new(VerdictKind::Rejected, Some(reason.into()));
    verdict.check()?;
    if let Some(reviewer) = authorize(tx, by, Action::Review, Some(name))?.filter(Run::is_review) {
        return close::record_verdict(tx, &reviewer, verdict);
    }
    let mut task = tx.named(name)?;
    pass_over_reviewer(tx, &mut task)?;
    // An acceptance can be taken back while the work waits for its check.
    if task.awaits_check()
        && task.run.is_none()
        && task.approver().is_some()
        && !task.status.has_ended()
    {
        status::change(tx, &mut task, Transition::Review)?;
    }
    if !matches!(task.status, Status::Review | Status::Landing) {
        return Err(wrong_status(
            &task,
            "only a task in review can be rejected, or one that waits to land",
        ));
    }
    status::refuse_while_landing(&task)?;
    task.gate.seen =
        task.work.as_ref().map(|work| Seen { change: work.change(), was_accepted: false });
    task.landing.iter_mut().for_each(|landing| landing.message = None);
    status::change(tx, &mut task, Transition::Reset)?;
    notes::insert_comment(tx, &task, &by.name(), format!("Rejected in review: {reason}"), by)?;
    tx.emit(task.id, EventKind::Rejected, json!({"reason": text::head(reason, bounds::NOTE)}))?;
    Ok(task)
}
