//! The order of the calls at the door. The tool of a caller that has gone may still be running,
//! and must not overwrite what a later caller is told has been saved. So later calls wait for it.

use kb_host::linux::{self, Wire};
use std::cell::RefCell;
use std::os::fd::AsFd;
use std::sync::{Arc, OnceLock, Weak};

/// One call, from the time that it is accepted.
pub struct Visit {
    caller: Wire,
    /// It is set once the call's tool has ended.
    end: Arc<OnceLock<()>>,
    /// The ends of the earlier calls whose callers have gone.
    after: Vec<Arc<OnceLock<()>>>,
}

impl Visit {
    pub fn in_turn(&self, answer: impl FnOnce(&Wire)) {
        for earlier in &self.after {
            earlier.wait();
        }
        answer(&self.caller);
        _ = self.end.set(());
    }
}

#[derive(Default)]
pub struct Visits(RefCell<Vec<Weak<Visit>>>);

impl Visits {
    pub fn add(&self, caller: Wire) -> Arc<Visit> {
        let mut open = self.0.borrow_mut();
        open.retain(|visit| visit.strong_count() > 0);
        let earlier = open.iter().filter_map(Weak::upgrade);
        let abandoned = earlier.filter(|visit| linux::is_hung_up(visit.caller.as_fd()));
        let after = abandoned.map(|visit| visit.end.clone()).collect();
        let visit = Arc::new(Visit { caller, end: Arc::default(), after });
        open.push(Arc::downgrade(&visit));
        visit
    }
}
