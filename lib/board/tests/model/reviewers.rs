//! An agent that reviews a task's work.

use crate::{Life, Model};
use kb_board::rules::review::{self, Acceptance};
use kb_board::*;

/// The profile that reviews. No task is assigned to it.
pub const REVIEWER: &str = "r";

pub fn is_with_its_reviewer(task: &Task) -> bool {
    task.for_next_run().assignee.as_deref() == Some(REVIEWER)
}

impl Model {
    /// The reviewer at this place accepts the work, or now and then rejects it.
    pub fn judge_as_reviewer(&mut self, at: usize) {
        let worker = &self.workers[at];
        if worker.life == Life::Closed || worker.verdict.is_some() || worker.was_cancelled {
            return;
        }
        let (name, by) = (TaskRef::Id(worker.task), Actor::run(worker.lease.clone()));
        let (result, verdict, turn) = if self.rng.u32(0..3) == 0 {
            let result = self.write(|tx| review::reject(tx, &name, "again", &by));
            (result, VerdictKind::Rejected, "a reviewer rejects")
        } else {
            let acceptance = Acceptance { summary: Some("good".into()), ..Default::default() };
            let result = self.write(|tx| review::accept(tx, &name, acceptance, &by));
            (result, VerdictKind::Accepted, "a reviewer accepts")
        };
        result.expect("a reviewer's first verdict was refused");
        self.workers[at].verdict = Some(verdict);
        self.reached.insert(turn);
    }
}
