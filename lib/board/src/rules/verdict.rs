//! `kb complete` and `kb block`.
//!
//! A verdict is recorded at once, and the first one stands. It moves the task
//! only when the run closes, because until then the worker may still be alive.

use super::access::{Action, authorize};
use super::status::{self, Transition, wrong_status};
use super::{claim, close, lease, review};

use crate::*;
use serde_json::json;

impl Verdict {
    pub fn check(&self) -> Result<()> {
        let field = match self.kind {
            VerdictKind::Completed => "summary",
            VerdictKind::Blocked
                if self.text.as_ref().is_some_and(|text| !text.trim().is_empty()) =>
            {
                "reason"
            }
            VerdictKind::Blocked => {
                return Err(invalid!("`reason` is empty; say what the task needs"));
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
        (Some(run), _) => record(tx, &run, verdict),
        (None, Some(name)) => overrule(tx, name, verdict, by),
        (None, None) => Err(invalid!("name a task, or give its lease with --lease or KB_LEASE")),
    }
}

fn record(tx: &Tx, run: &Run, verdict: Verdict) -> Result<Task> {
    if run.verdict == Some(verdict.kind) {
        return tx.task(run.task);
    }
    let mut run = lease::held(tx, &run.lease())?;
    if run.request == Some(Request::Cancel) {
        return Err(Error::NotYours(format!("task {} has been cancelled; stop working", run.task)));
    }
    if let Some(first) = run.verdict {
        return Err(invalid!("this run has already reported its task {first}, and that stands"));
    }
    lease::absorb_verdict(tx, &mut run, verdict)?;
    tx.save_run(&run)?;
    close::unless_supervised(tx, &run)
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
            // Summary and metadata live on a run, where children's briefs look.
            let run = Run {
                kind: RunKind::Manual,
                started_at: Some(tx.now.wall),
                expires_at: tx.now.wall,
                ..claim::new_run(tx, &task)
            };
            let (_, run) = claim::open(tx, task, run)?;
            record(tx, &run, verdict)
        }
        (Status::Blocked, VerdictKind::Blocked)
            if task.reason == verdict.text && task.options() == verdict.options =>
        {
            Ok(task)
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
