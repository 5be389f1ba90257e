//! `kb complete` and `kb block`.
//!
//! A verdict is recorded at once, and the first one stands. It moves the task
//! only when the run closes, because until then the worker may still be alive.

use super::access::{Action, authorize};
use super::status::{self, Transition, wrong_status};
use super::{claim, close, review};
use crate::*;
use serde_json::json;

impl Verdict {
    pub fn check(&self) -> Result<()> {
        let field = match self.kind {
            VerdictKind::Completed | VerdictKind::Accepted => "summary",
            VerdictKind::Blocked | VerdictKind::Rejected
                if self.text.as_ref().is_some_and(|text| !text.trim().is_empty()) =>
            {
                "reason"
            }
            VerdictKind::Blocked => {
                return Err(invalid!("`reason` is empty; say what the task needs"));
            }
            VerdictKind::Rejected => {
                return Err(invalid!("`reason` is empty; say what the next attempt should change"));
            }
        };
        bounds::check_text(field, self.text.as_deref())?;
        if self.options.len() > bounds::OPTIONS {
            return Err(invalid!(
                "a question can have {} options at most; name fewer",
                bounds::OPTIONS
            ));
        }
        self.options.iter().try_for_each(|option| bounds::check_label("option", option))?;
        bounds::check_json("metadata", self.metadata.as_ref())
    }
}

/// A run gives its verdict on its own task, which it need not name. A person
/// gives one on a task that is not running.
pub fn give(tx: &Tx, name: Option<&TaskRef>, verdict: Verdict, by: &Actor) -> Result<Task> {
    verdict.check()?;
    match (authorize(tx, by, Action::GiveVerdict, name)?, name) {
        (Some(run), _) if run.is_review() && verdict.kind == VerdictKind::Completed => {
            Err(invalid!("a review ends with `kb accept` or `kb reject`"))
        }
        (Some(run), _)
            if run.is_manual() && run.is_open() && verdict.kind == VerdictKind::Completed =>
        {
            refuse_conflicts(&tx.task(run.task)?)?;
            close::record_verdict(tx, &run, verdict)
        }
        (Some(run), _) => close::record_verdict(tx, &run, verdict),
        (None, Some(name)) => overrule(tx, name, verdict, by),
        (None, None) => Err(invalid!("name a task, or give its lease with --lease or KB_LEASE")),
    }
}

fn overrule(tx: &Tx, name: &TaskRef, verdict: Verdict, by: &Actor) -> Result<Task> {
    let mut task = tx.named(name)?;
    status::refuse_while_landing(&task)?;
    match (task.status, verdict.kind) {
        (Status::Done, VerdictKind::Completed) => Ok(task),
        // The person has merged it by hand, or does not want it landed.
        (Status::Landing, VerdictKind::Completed) => {
            task.result = verdict.text.or(task.result);
            status::change(tx, &mut task, Transition::Finish)?;
            tx.emit(task.id, Outcome::Completed, json!({}))?;
            Ok(task)
        }
        (Status::Done | Status::Cancelled, _) => {
            Err(wrong_status(&task, "that is final, short of `kb reopen`"))
        }
        (Status::Review, VerdictKind::Completed)
            if verdict.text.is_none() && verdict.metadata.is_none() =>
        {
            review::accept(tx, name, review::Acceptance::default(), by)
        }
        (_, VerdictKind::Completed) => {
            refuse_conflicts(&task)?;
            super::goal::refuse_while_tasks_are_open(tx, &task)?;
            // Summary and metadata live on a run, where children's briefs look.
            let run = Run {
                kind: RunKind::Manual,
                started_at: Some(tx.now.wall),
                expires_at: tx.now.wall,
                ..claim::new_run(tx, &task)
            };
            let (_, run) = claim::open(tx, task, run)?;
            close::record_verdict(tx, &run, verdict)
        }
        (Status::Blocked, VerdictKind::Blocked)
            if task.reason == verdict.text && task.options() == verdict.options =>
        {
            Ok(task)
        }
        (_, VerdictKind::Accepted | VerdictKind::Rejected) => {
            Err(invalid!("only a reviewer gives that verdict"))
        }
        (_, VerdictKind::Blocked) => {
            let question = Question { options: verdict.options };
            status::change(tx, &mut task, Transition::Ask(verdict.text, question))?;
            tx.emit(
                task.id,
                EventKind::Blocked,
                json!({"reason": task.reason, "options": task.options()}),
            )?;
            Ok(task)
        }
    }
}

/// Its children would start from the markers.
fn refuse_conflicts(task: &Task) -> Result<()> {
    match task.work.as_ref().filter(|work| !work.conflicts.is_empty()) {
        None => Ok(()),
        Some(work) => Err(invalid!(
            "the work of task {} still has conflicts in {}; settle them in its workspace first",
            task.id,
            text::listed(&work.conflicting_paths(), 20)
        )),
    }
}
