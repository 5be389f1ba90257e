//! Stopping a step: a draft of the salvage, SIGTERM, and SIGKILL after the grace.

use super::{Action, Machine, Message};
use kb_board::time::Awake;
use kb_board::{Cause, Exit, Step};
use kb_host::ledger::Phase;
use std::time::Duration;

/// A flood that ignores SIGTERM could fill the disk during a full `kill_grace`.
const FLOOD_GRACE: Duration = Duration::from_millis(250);
/// Time for git to remove its lock files.
const GIT_GRACE: Duration = Duration::from_secs(1);
/// How long after SIGKILL a process counts as one that will not die.
const UNKILLABLE_AFTER: Duration = Duration::from_secs(3);

impl Machine<'_> {
    fn can_be_stopped(&self) -> bool {
        matches!(self.state.phase, Phase::Running | Phase::Lingering { .. })
            && !self.step().is_bookkeeping()
    }

    /// Cuts the step short, unless its first process has ended by itself.
    pub(super) fn stop(&mut self, cause: Cause) {
        if self.can_be_stopped() && self.state.exit.is_none() {
            self.terminate(Some(cause));
        }
    }

    pub(super) fn stop_spending(&mut self, cause: Cause) {
        if self.state.step == Step::Worker && self.spending.may_spend_more() {
            self.stop(cause);
        }
    }

    pub(super) fn apply_time_limits(&mut self) {
        if let Some((at, cause)) = self.timers.next_limit(&self.state)
            && at <= self.now
        {
            return self.stop(cause);
        }
        if self.timers.renew_at(&self.state).is_some_and(|at| at <= self.now) {
            self.state.extensions = self.state.extensions.saturating_add(1);
            let until = self.timers.renew(self.now);
            self.send(Message::Renew { extensions: self.state.extensions, until });
        }
    }

    /// A flood counts even if the step has exited meanwhile.
    pub(super) fn note_output(&mut self, bytes: u64) {
        self.memory.has_new_output = true;
        self.timers.note_activity(self.now);
        if self.plan.limits.max_output.0.is_none_or(|most| bytes <= most.0) {
            return;
        }
        if self.can_be_stopped() {
            self.terminate(Some(Cause::MaxOutput));
        } else if let Phase::Terminating { kill_at } = self.state.phase {
            self.enter(Phase::Terminating { kill_at: kill_at.min(self.now + FLOOD_GRACE) });
        }
    }

    /// With no `cause`, it ends what a step has left behind, or bookkeeping that has timed out.
    pub(super) fn terminate(&mut self, cause: Option<Cause>) {
        let is_bookkeeping = self.step().is_bookkeeping();
        let grace = match cause {
            _ if is_bookkeeping => GIT_GRACE,
            Some(Cause::MaxOutput) => self.plan.limits.kill_grace.0.min(FLOOD_GRACE),
            _ => self.plan.limits.kill_grace.0,
        };
        self.enter(Phase::Terminating { kill_at: self.now + grace });
        if let Some(cause) = cause {
            self.course().halt.get_or_insert(cause);
            if cause.is_time_limit() && !self.memory.has_heartbeat {
                self.actions.push(Action::Diagnose(cause));
            }
        }
        let has_work_to_save = !is_bookkeeping && self.state.step >= Step::Worker;
        let went_well = cause.is_none() && self.state.exit == Some(Exit::Code(0));
        // A host that is cut off has no time to try the board again.
        if has_work_to_save && !went_well && cause != Some(Cause::Partitioned) {
            self.actions.push(Action::SaveDraft);
        }
        self.actions.push(Action::Terminate);
    }

    /// SIGKILL is repeated, ever more rarely, for what was forked meanwhile.
    pub(super) fn kill(&mut self, since: Awake) {
        let waited = self.now.since(since);
        self.enter(Phase::Killing { since });
        self.alarm =
            Some(self.now + waited.clamp(Duration::from_millis(20), Duration::from_secs(1)));
        let is_overdue = waited >= UNKILLABLE_AFTER && !self.memory.has_named_unkillable;
        self.memory.has_named_unkillable |= is_overdue;
        self.actions.push(Action::Kill { is_overdue });
    }
}
