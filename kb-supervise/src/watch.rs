//! The supervisor's loop: look at the world, tell the machine, do as it says,
//! and sleep until its next deadline.

use crate::Supervisor;
use crate::errands::Errand;
use crate::machine::{Action, Event, Machine, State};
use kb_board::{Cause, Exit, Step};
use kb_host::linux::{self, Group, Handle};
use std::os::fd::AsFd;
use std::time::Duration;

/// How often to look at what cannot wake us: logs that keep growing, and the
/// end of processes that are not our children.
const GLANCE: Duration = Duration::from_millis(100);

const LONG_SLEEP: Duration = Duration::from_secs(5);

impl Supervisor {
    /// Returns when the current step has no process left.
    pub(crate) fn watch(&mut self, machine: &mut Machine) {
        if let Some(cause) = self.course().halt.filter(|_| self.course().exit.is_none()) {
            self.tell(machine, Event::Stop(cause));
        }
        let (mut output, mut is_quiet) = ((0, 0), true);
        // A verdict or a request may be older than this supervisor.
        let mut has_looked = self.inherited.is_none();
        loop {
            if self.signals.told_to_stop() && self.course().exit.is_none() {
                self.tell(machine, Event::Stop(Cause::Shutdown));
            }
            let has_children = self.collect(machine);

            // Asking to be woken comes before the look, so no write falls between.
            if is_quiet && self.course().exit.is_none() {
                self.signals.await_write(&self.lock);
            }
            let before = std::mem::replace(&mut output, self.dir.output());
            is_quiet = output == before;
            if !is_quiet {
                self.tell(machine, Event::Output(output.0));
            }

            if self.course().exit.is_some() {
                if self.is_tree_gone(has_children) {
                    self.inherited = None;
                    return;
                }
                self.tell(machine, Event::Exited);
            }
            self.report_busy();
            self.listen().into_iter().for_each(|event| self.tell(machine, event));

            let rings = self.bell.drain(&self.plan.lease);
            if rings.heartbeat {
                self.has_heard_heartbeat = true;
                self.tell(machine, Event::Heartbeat);
            }
            if rings.news || !std::mem::replace(&mut has_looked, true) {
                self.errands.owe(Errand::Look);
                let unsent = self.dir.unsent_verdict().read().and(self.verdict_event());
                unsent.into_iter().for_each(|event| self.tell(machine, event));
            }
            self.look_for_caller().into_iter().for_each(|event| self.tell(machine, event));
            self.tell(machine, Event::Tick);
            self.run_errands().into_iter().for_each(|event| self.tell(machine, event));
            self.sleep(machine);
        }
    }

    /// A subreaper with no child has no descendant, which needs no look at `/proc`.
    fn is_tree_gone(&mut self, has_children: bool) -> bool {
        !has_children
            && !self.ledger.groups.iter().any(Group::is_populated)
            && (self.inherited.is_none() || self.tree.census().proves_gone())
    }

    /// Reaps what has ended, notes the step's exit, and says whether we still have a child.
    fn collect(&mut self, machine: &Machine) -> bool {
        let is_killing = matches!(machine.state(), State::Killing { .. });
        let mut exit: Option<Exit> = self.inherited.iter().flatten().find_map(Handle::exit);
        let has_children = loop {
            match linux::reap_child(is_killing) {
                Ok(Some((pid, status)))
                    if self.ledger.child.is_some_and(|child| child.pid == pid) =>
                {
                    exit = Some(status)
                }
                Ok(Some(_)) => {}
                Ok(None) => break true,
                Err(error) => break error != linux::NO_CHILDREN,
            }
        };
        if exit.is_some() && self.course().exit.is_none() {
            self.course().exit = exit;
            self.save();
        }
        has_children
    }

    fn tell(&mut self, machine: &mut Machine, event: Event) {
        match machine.on(event, linux::awake()) {
            None => {}
            Some(Action::Renew { extensions, until }) => {
                self.ledger.extensions = extensions;
                self.save();
                self.errands.owe(Errand::Renew { extensions, until });
            }
            Some(Action::Terminate(cause)) => {
                if let Some(cause) = cause {
                    self.halt(cause);
                    self.diagnose(cause);
                }
                let course = self.course();
                let went_well = course.exit == Some(Exit::Code(0)) && cause.is_none();
                if course.step >= Step::Worker && !went_well && cause != Some(Cause::Partitioned) {
                    self.save_draft();
                }
                self.signal_tree(Handle::terminate);
            }
            Some(Action::Kill { overdue }) => {
                self.ledger.groups.iter().for_each(Group::kill);
                let pids = self.signal_tree(Handle::kill);
                if overdue
                    && !pids.is_empty()
                    && !std::mem::replace(&mut self.has_named_unkillable, true)
                {
                    self.errands.owe(Errand::Unkillable(pids));
                }
            }
        }
    }

    pub(crate) fn signal_tree(&mut self, send: fn(&Handle)) -> Vec<i32> {
        let members = self.tree.census().members;
        members.iter().filter_map(|member| member.open()).for_each(|member| send(&member));
        members.iter().map(|member| member.pid).collect()
    }

    fn sleep(&mut self, machine: &Machine) {
        let has_exited = self.course().exit.is_some();
        let deadline = self
            .errands_due()
            .into_iter()
            .chain(self.agent.as_ref().and_then(|agent| agent.deadline()))
            .fold(machine.deadline(), Ord::min);
        let mut timeout = deadline.since(linux::awake());
        if !self.signals.awaits_write()
            || (has_exited && (self.inherited.is_some() || self.group.is_some()))
        {
            timeout = timeout.min(GLANCE);
        }
        let child = self.inherited.iter().flatten().filter(|_| !has_exited).map(AsFd::as_fd);
        let caller = self.caller.as_ref().map(AsFd::as_fd);
        let fds: Vec<_> =
            child.chain(caller).chain([self.signals.as_fd(), self.bell.as_fd()]).collect();
        if !linux::wait_readable(&fds, Some(timeout.min(LONG_SLEEP))) && timeout > LONG_SLEEP {
            linux::forget_code();
            linux::wait_readable(&fds, Some(timeout - LONG_SLEEP));
        }
    }
}
