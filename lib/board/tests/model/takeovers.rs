//! A person takes a task over from its worker.

use crate::{Life, Model};
use kb_board::rules::claim::{Claimer, Taken};
use kb_board::*;

impl Model {
    pub fn take_over(&mut self) {
        let running = self.some_task_that(|task| task.status == Status::Running);
        let id = running.filter(|_| self.rng.bool()).unwrap_or(self.some_task());
        let policy = self.config.policy();
        let claimer = Claimer { policy: &policy, host: "here", assignee: None, tenant: None };
        self.steered = Some(id);
        match self.write(|tx| claimer.take_over(tx, &TaskRef::Id(id), &Actor::person("someone"))) {
            Ok(Taken::Mine(run)) => {
                self.hire(&run, Life::Claimed);
                self.reached.insert("a task is taken over");
            }
            Ok(Taken::Stopping(_)) => _ = self.reached.insert("a worker is stopped for a takeover"),
            Err(_) => {}
        }
    }

    /// A person's verdict on a task that is taken over is that of its run.
    pub fn note_verdict_by_hand(&mut self, task: TaskId, kind: VerdictKind) {
        for worker in &mut self.workers {
            if worker.task == task
                && worker.kind == RunKind::Takeover
                && worker.life != Life::Closed
            {
                worker.verdict = Some(kind);
            }
        }
    }
}
