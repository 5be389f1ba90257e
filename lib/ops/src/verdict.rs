//! Completing or blocking a task.

use crate::Client;
use anyhow::Result;
use kb_board::rules::verdict;
use kb_board::{Lease, Said, Task, TaskRef, Tx, Verdict, VerdictKind};
use kb_host::linux;

impl Client {
    /// With no `names`, the verdict is on the task of the run that asks.
    pub fn give_verdict(
        &self,
        names: Option<Vec<TaskRef>>,
        mut verdict: Verdict,
    ) -> Result<Vec<Task>> {
        self.mask(verdict.text.iter_mut().chain(&mut verdict.options));
        verdict.check()?;
        let names: Vec<Option<TaskRef>> =
            names.map_or(vec![None], |names| names.into_iter().map(Some).collect());
        let is_supervised =
            self.actor.lease().is_some_and(|lease| self.home.run_dir(lease.run).path().exists());
        if verdict.kind == VerdictKind::Completed && !is_supervised {
            names.iter().try_for_each(|name| self.take_work_by_hand(name.as_ref()))?;
        }
        let give = |tx: &Tx| {
            let one =
                |name: &Option<_>| verdict::give(tx, name.as_ref(), verdict.clone(), &self.actor);
            names.iter().map(one).collect()
        };
        let result = self.home.open().and_then(|mut board| board.write(give));
        let Some(lease) = self.actor.lease() else {
            let tasks: Vec<Task> = result?;
            // Only a task that was taken over is still running.
            for run in tasks.iter().filter_map(|task| task.run) {
                self.home.wake_pipe(run).wake();
                self.home.run_dir(run).dismiss_stand_in();
            }
            return Ok(tasks);
        };
        let is_kept = result.as_ref().is_err_and(|error| !error.is_about_request())
            && self.keep_verdict(lease, &names, &verdict);
        if is_kept {
            self.home.run_dir(lease.run).dismiss_older_supervisor();
        }
        self.home.wake_pipe(lease.run).wake();
        match result {
            Err(error) if is_kept => Err(anyhow::Error::new(error)
                .context("your verdict is kept in a file, and counts if you exit now")),
            result => Ok(result?),
        }
    }

    /// Otherwise a worker that blocks during an outage and then exits 0 would complete its task.
    fn keep_verdict(&self, lease: &Lease, names: &[Option<TaskRef>], verdict: &Verdict) -> bool {
        let dir = self.home.run_dir(lease.run);
        let Ok(Some(plan)) = dir.plan_head() else { return false };
        let is_own = matches!(names, [None]) || names == [Some(TaskRef::Id(plan.task))];
        let keep =
            || self.home.keep_unsent(lease, linux::now().wall, Said::Verdict(verdict.clone()));
        plan.lease == *lease && is_own && keep().is_ok()
    }
}
