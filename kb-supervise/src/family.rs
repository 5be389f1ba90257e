//! A run's ties to the call that delegated it, and to the runs that it delegated.

use crate::Supervisor;
use crate::machine::Event;
use anyhow::Result;
use kb_board::rules::delegate;
use kb_board::{Cause, Run};
use kb_host::linux;
use std::time::Duration;

const LOOK_AGAIN: Duration = Duration::from_millis(100);

impl Supervisor {
    /// A child stops once nobody waits for it, however its caller went.
    pub(crate) fn look_for_caller(&mut self) -> Option<Event> {
        self.caller.take_if(|caller| caller.ends_within(Duration::ZERO));
        (self.plan.caller.is_some() && self.caller.is_none())
            .then_some(Event::Stop(Cause::CallEnded))
    }

    /// A child has mostly gone with this run's tree. But its supervisor may have
    /// been killed before it could close its run, or replaced by one outside the tree.
    pub(crate) fn await_children(&mut self) -> Result<()> {
        let run = self.plan.lease.run;
        while self.dir.has_delegated().exists() {
            let children: Vec<Run> =
                self.insist(|board| board.write(|tx| delegate::recall(tx, run)))?;
            if children.is_empty() {
                break;
            }
            let (orphans, watched): (Vec<_>, Vec<_>) = children
                .iter()
                .map(|child| child.id)
                .partition(|&child| self.home.is_orphan(child));
            watched.into_iter().for_each(|child| self.home.wake_pipe(child).wake());
            kb_stages::supervisors::adopt(&self.home, &orphans)?;
            self.report_busy();
            self.run_errands();
            std::thread::sleep(LOOK_AGAIN);
            while let Ok(Some(_)) = linux::reap_child(false) {}
        }
        Ok(())
    }
}
