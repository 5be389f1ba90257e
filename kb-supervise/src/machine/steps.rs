//! Which step comes next, and where a successor picks up.
//!
//! A step starts only when the one before it has no process left.

use super::{Action, FirstProcess, Machine, Message};
use kb_board::rules::conclude;
use kb_board::{Cause, Course, Exit, Report, Request, Step};
use kb_host::ledger::{Phase, State};
use kb_host::linux::ProcessId;
use kb_host::plan::{Condition, PlannedStep, Program};
use std::time::Duration;

/// A shutdown signals the worker and its supervisor at about the same moment, in any order.
const SHUTDOWN_SKEW: Duration = Duration::from_millis(250);
const SIGTERM: i32 = 15;
/// A job that keeps dying, as one that needs too much memory does, must not hold its run for ever.
const MAX_KILLED_JOBS: u32 = 3;

impl<'a> Machine<'a> {
    /// The step that the phase is of.
    pub fn step(&self) -> &'a PlannedStep {
        &self.plan.steps[self.position()]
    }

    pub(super) fn position(&self) -> usize {
        let position = self.plan.steps.iter().position(|step| step.name == self.state.step);
        position.expect("a ledger names a step of its plan")
    }

    /// A run that is stopped before any step has started is judged as a worker that never ran.
    pub(super) fn course(&mut self) -> &mut Course {
        self.state.course.get_or_insert(Course::at(Step::Worker))
    }

    /// Moves on to the first step that is due, from the one at `position`.
    pub(super) fn advance(&mut self, position: usize) {
        let course = self.state.course.as_ref();
        let is_due = |step: &&PlannedStep| match step.condition {
            Condition::PreviousSucceeded => course.is_none_or(Course::went_well),
            Condition::WorkerSucceeded => course.is_some_and(|course| course.step == Step::Worker),
            Condition::CheckPassed => {
                course.is_some_and(|course| course.step == Step::Verify && course.went_well())
            }
            Condition::Always => true,
        };
        let Some(step) = self.plan.steps[position..].iter().find(is_due) else {
            self.enter(Phase::Closing);
            return self.send(Message::Close);
        };
        self.state.step = step.name;
        if step.condition == Condition::WorkerSucceeded { self.ask() } else { self.start() }
    }

    /// The worker's verdict is on the board, so only a fresh look can tell whether it succeeded.
    fn ask(&mut self) {
        self.enter(Phase::Asking);
        if self.is_shared { self.hold() } else { self.send(Message::Look) }
    }

    pub(super) fn start_if_worker_succeeded(&mut self) {
        let verdict = self.memory.verdict;
        let finish = self.plan.limits.finish;
        // A release lets a verdict stand, so the work behind that is still put in place.
        let is_wanted = match self.memory.request {
            Some(Request::Cancel) => false,
            Some(Request::Release | Request::Take) => self.step().is_bookkeeping(),
            Some(Request::Unblock) | None => true,
        };
        if is_wanted && conclude::worker_succeeded(verdict, finish, self.course()) {
            self.start();
        } else {
            self.advance(self.position() + 1);
        }
    }

    fn start(&mut self) {
        let step = self.step();
        if !step.is_bookkeeping() {
            let earlier = self.state.course.take();
            let worker_exit = earlier.as_ref().and_then(Course::worker_exit).cloned();
            self.state.course = Some(Course { worker_exit, ..Course::at(step.name) });
            if self.memory.is_shutting_down {
                self.course().halt = Some(Cause::Shutdown);
                return self.advance(self.position() + 1);
            }
            if earlier.is_some() {
                // A request that came as the last step ended has not been acted on.
                self.send(Message::Look);
            }
        }
        self.state.child = None;
        self.state.exit = None;
        self.enter(Phase::Starting);
        self.actions.push(Action::Start);
    }

    pub(super) fn note_start(&mut self, child: ProcessId) {
        self.watch(child);
        if !self.step().is_bookkeeping() {
            self.announce();
        }
    }

    fn watch(&mut self, child: ProcessId) {
        self.state.child = Some(child);
        self.enter(Phase::Running);
        self.timers.note_activity(self.now);
        if self.state.step == Step::Worker {
            self.send(Message::WorkerPid(child.pid));
        }
        if let Some(timeout) = self.step().timeout {
            self.alarm = Some(self.now + timeout.0);
        }
    }

    pub(super) fn note_exit(&mut self, mut exit: Exit) {
        // The death of one of kb's own jobs says nothing about the task, so the job is done again.
        let is_job = matches!(self.step().program, Program::Job(_));
        if is_job && matches!(exit, Exit::Signal(_)) && self.state.phase == Phase::Running {
            self.memory.killed_jobs += 1;
            if self.memory.killed_jobs <= MAX_KILLED_JOBS {
                exit = Exit::Lost;
            }
        }
        if !self.step().is_bookkeeping() {
            self.course().exit = Some(exit.clone());
        }
        self.state.exit = Some(exit);
    }

    pub(super) fn end_without_process(&mut self, exit: Exit) {
        self.note_exit(exit);
        self.end_step();
    }

    pub(super) fn end_tree(&mut self, agent: Option<(Report, bool)>, has_delegated: bool) {
        if !self.step().is_bookkeeping() {
            self.actions.push(Action::Measure);
        }
        if let (Step::Worker, Some((report, has_worked))) = (self.state.step, agent) {
            self.course().report = Some(report);
            self.course().has_worked = has_worked;
        }
        // A delegated run has mostly gone with this tree. But its supervisor may have been
        // killed before it could close its run, or replaced by one outside the tree.
        if has_delegated {
            self.enter(Phase::AwaitingDelegates);
            self.send(Message::RecallDelegates);
        } else {
            self.end_step();
        }
    }

    /// Nothing of the step is left.
    pub(super) fn end_step(&mut self) {
        let step = self.step();
        let exit = self.state.exit.clone().unwrap_or(Exit::Lost);
        let failed_by_itself =
            !step.is_bookkeeping() && self.course().halt.is_none() && exit != Exit::Code(0);
        let died_of_sigterm = exit == Exit::Signal(SIGTERM) || exit == Exit::Code(128 + SIGTERM);
        let has_waited = matches!(self.state.phase, Phase::AwaitingShutdown { .. });
        if failed_by_itself && self.memory.is_shutting_down {
            self.course().halt = Some(Cause::Shutdown);
        } else if failed_by_itself && died_of_sigterm && !has_waited {
            return self.enter(Phase::AwaitingShutdown { until: self.now + SHUTDOWN_SKEW });
        }

        let was_cut_short = !step.is_bookkeeping() && self.course().halt.is_some();
        if exit == Exit::Lost && step.is_repeatable && !was_cut_short {
            return self.start();
        }
        if let Some(mark) = &step.done_mark
            && exit == Exit::Code(0)
            && !was_cut_short
        {
            self.actions.push(Action::MarkDone(mark.clone()));
        }
        if step.may_fail && matches!(exit, Exit::Code(_)) {
            self.course().exit = Some(Exit::Code(0));
        }
        if step.name == Step::Survey {
            self.state.started = self.now;
        }
        self.advance(self.position() + 1);
    }

    /// Carries on from the state of a supervisor that was lost. Graces start afresh,
    /// since it may have been lost before it sent its signal.
    pub(super) fn take_over(&mut self, first_process: FirstProcess, has_host_restarted: bool) {
        self.memory.is_successor = true;
        if has_host_restarted {
            let State { phase, step, exit, course, .. } = self.state.clone();
            self.state = State { phase, step, exit, course, ..State::new(self.now) };
        }
        if self.state.phase != Phase::Closing {
            self.actions.push(Action::EnterScope);
        }
        match self.state.phase {
            Phase::Closing => self.send(Message::Close),
            Phase::Asking => self.ask(),
            Phase::AwaitingDelegates => self.send(Message::RecallDelegates),
            Phase::AwaitingShutdown { .. } => self.end_step(),
            Phase::Registering
            | Phase::Starting
            | Phase::Running
            | Phase::Lingering { .. }
            | Phase::Terminating { .. }
            | Phase::Killing { .. } => self.take_over_step(first_process, has_host_restarted),
        }
    }

    fn take_over_step(&mut self, first_process: FirstProcess, has_host_restarted: bool) {
        self.enter(Phase::Running);
        // A verdict or a request may be older than this supervisor.
        self.send(Message::Look);
        if self.state.exit.is_some() {
            return;
        }
        match first_process {
            FirstProcess::Alive(child) => {
                self.watch(child);
                if let Some(cause) = self.course().halt {
                    self.stop(cause);
                }
            }
            FirstProcess::Ended(exit) => self.note_exit(exit),
            FirstProcess::Unknown => {
                // Up to the worker, a new run does as well. After it, there is work to see through.
                if self.step().condition == Condition::PreviousSucceeded {
                    let cause =
                        if has_host_restarted { Cause::HostRestarted } else { Cause::NeverStarted };
                    self.course().halt.get_or_insert(cause);
                }
                self.note_exit(Exit::Lost);
            }
        }
    }
}
