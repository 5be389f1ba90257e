//! When a run's time limits fall due, and when its lease needs renewing.

use kb_board::limits::Limits;
use kb_board::time::Awake;
use kb_board::{Cause, Step};
use kb_host::ledger::{Phase, State};
use kb_host::plan::LONGEST_SURVEY;
use std::time::Duration;

/// A lease is renewed when one part in this many of it is left.
const RENEWAL_MARGIN: u32 = 10;

pub struct Timers<'a> {
    limits: &'a Limits,
    /// The last heartbeat or output, or the start of the step.
    active_at: Awake,
    lease_ends: Awake,
}

impl<'a> Timers<'a> {
    /// A successor cannot know of heartbeats that nobody heard, so silence and
    /// the lease count from `now`. The runtime and the extensions carry on.
    pub fn new(limits: &'a Limits, now: Awake) -> Self {
        Self { limits, active_at: now, lease_ends: now + limits.ttl.0 }
    }

    pub fn note_activity(&mut self, now: Awake) {
        self.active_at = now;
    }

    pub fn note_heartbeat(&mut self, now: Awake) {
        self.active_at = now;
        self.lease_ends = now + self.limits.ttl.0;
    }

    /// The limit that a running or lingering step will meet first.
    pub fn next_limit(&self, state: &State) -> Option<(Awake, Cause)> {
        let mut due = Vec::new();
        // A survey is kb's own, and may first wait for another run's.
        let allowance =
            if state.step == Step::Survey { LONGEST_SURVEY * 3 } else { Duration::ZERO };
        if let Some(most) = self.limits.max_runtime.0 {
            due.push((state.started + most.0 + allowance, Cause::MaxRuntime));
        }
        if let Phase::Lingering { until } = state.phase {
            due.push((until, Cause::ExitGrace));
        } else {
            if let Some(silence) = self.limits.stall_after.0 {
                due.push((self.active_at + silence.0 + allowance, Cause::Stalled));
            }
            if self.renew_at(state).is_none() {
                due.push((self.lease_ends, Cause::MaxExtensions));
            }
        }
        due.into_iter().min_by_key(|(at, _)| *at)
    }

    /// `None` once `max_extensions` are spent.
    pub fn renew_at(&self, state: &State) -> Option<Awake> {
        let may_renew = self.limits.max_extensions.0.is_none_or(|most| state.extensions < most);
        may_renew.then(|| self.lease_ends - self.limits.ttl.0 / RENEWAL_MARGIN)
    }

    /// Adds a whole `ttl`, so N renewals give N + 1 full windows. Returns the lease's new end.
    pub fn renew(&mut self, now: Awake) -> Awake {
        self.lease_ends = self.lease_ends.max(now) + self.limits.ttl.0;
        self.lease_ends
    }

    /// On a shared board, the lease is held again after a third of `ttl`.
    ///
    /// With a `ttl` of 15 minutes, that is after 5. If the board is down then, the
    /// worker runs on until [`Timers::cut_off_at`], so an outage of 8 minutes is harmless.
    pub fn hold_at(&self, state: &State) -> Awake {
        state.held_at + self.limits.ttl.0 / 3
    }

    /// If no hold has got through by nine tenths of `ttl`, the worker must stop
    /// before another host takes its task. This counts from when the last hold was
    /// sent, so it comes sooner here than the lease's end does on the server.
    pub fn cut_off_at(&self, state: &State) -> Awake {
        state.held_at + self.limits.ttl.0 * 9 / 10
    }
}
