//! `kb take`: leasing a task to a person, in the place of its worker.
//!
//! A running task is asked to stop, and keeps itself from any tick for a moment when it has. So this is asked until it succeeds.

use super::{Claimer, open, settle, slots};
use crate::limits::{Finish, OrNone};
use crate::rules::access::{Action, authorize};
use crate::rules::status::{self, Transition, wrong_status};
use crate::rules::{lease, steer};
use crate::*;

pub enum Taken {
    Mine(Run),
    /// This run must end first.
    Stopping(Run),
}

impl Claimer<'_> {
    pub fn take_over(&self, tx: &Tx, name: &TaskRef, by: &Actor) -> Result<Taken> {
        authorize(tx, by, Action::Take, Some(name))?;
        let mut task = tx.named(name)?;
        refuse_what_cannot_be_taken(&task)?;
        let profile = self.profile(&task);
        if tx.is_shared && !self.policy.allows_checks_of(&task, profile) {
            return Err(invalid!(
                "task {} has its own `verify`, and config.toml does not set allow_commands = true",
                task.id
            ));
        }
        if let Some(run) = lease::open_run(tx, &task)? {
            if let Some(person) = &run.taken_by {
                return Err(invalid!(
                    "{person} has taken task {id} over already; `kb release {id}` ends that",
                    id = task.id
                ));
            }
            steer::request(tx, run.clone(), Request::Take)?;
            return Ok(Taken::Stopping(run));
        }
        if matches!(task.status, Status::Review | Status::Blocked) {
            status::change(tx, &mut task, Transition::Reset)?;
        }
        task.gate.turn = None;
        task.consecutive_failures = 0;
        tx.save_task(&mut task)?;
        let earlier = task.gate.demands.clone();
        settle(&mut task, profile);
        task.gate.demands = task.gate.demands.or(&earlier);

        let mut run = self.new_run(tx, &task);
        run.kind = RunKind::Takeover;
        run.taken_by = Some(by.name());
        run.profile.take_if(|name| !self.policy.profiles.contains_key(name));
        run.holds_dir = slots::exclusive_dir(&task, profile);
        // What a sandboxed worker has left would otherwise run with the person's rights.
        run.sandbox =
            profile.sandbox_for(&task).or(tx.latest_run(task.id)?.and_then(|last| last.sandbox));
        run.limits.finish = Finish::Call;
        run.limits.max_runtime = OrNone(None);
        run.limits.stall_after = OrNone(None);
        run.limits.max_extensions = OrNone(None);
        run.expire_in(run.limits.pickup.0, &tx.now);
        Ok(Taken::Mine(open(tx, task, run)?.1))
    }
}

fn refuse_what_cannot_be_taken(task: &Task) -> Result<()> {
    let advice = match task.status {
        _ if task.delegated => {
            "it is part of a delegated call, which waits for its one run; take the task that made the call"
        }
        _ if task.is_goal() => {
            "it is a goal, which has no workspace of its own; take one of its tasks"
        }
        _ if task.is_draft() => "it is a draft; accept its plan first",
        Status::Done | Status::Cancelled => "`kb reopen` it first",
        Status::Landing => "`kb reject` takes it out of the merge queue first",
        _ if task.waiting_on > 0 => "it waits for its parents, whose work it would lack",
        _ => return Ok(()),
    };
    Err(wrong_status(task, advice))
}
