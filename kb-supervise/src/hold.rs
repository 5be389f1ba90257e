//! Keeping a run on a shared board, where another host takes it once its lease is over.
//!
//! The lease is renewed when a third of `ttl` has gone, so an outage of another
//! third harms nobody. If no renewal has got through by nine tenths, the worker
//! is stopped. Both count from before the last renewal was sent, so they come
//! earlier here than the lease's end does on the server.

use crate::Supervisor;
use crate::errands::Errand;
use kb_board::time::Awake;
use kb_host::linux;

impl Supervisor {
    pub(crate) fn hold_due(&self) -> Option<Awake> {
        let is_pending = self.is_shared && !self.errands.owes(&Errand::Hold);
        is_pending.then(|| self.ledger.held_at + self.plan.limits.ttl.0 / 3)
    }

    pub(crate) fn note_held(&mut self, asked_at: Awake) {
        self.ledger.held_at = asked_at;
        self.save();
    }

    /// To be asked after a try at the board has failed.
    pub(crate) fn is_cut_off(&self) -> bool {
        self.is_shared && self.ledger.held_at + self.plan.limits.ttl.0 * 9 / 10 <= linux::awake()
    }
}
