//! All that a supervisor decides. No process, file, board or clock is touched
//! here, so a test can drive it through hours, and through a crash at any point.
//!
//! [`Machine::on`] is the transition function. Its caller must write
//! [`Machine::state`] to the ledger before it takes the actions.

mod event;
mod spending;
mod steps;
mod stopping;
#[cfg(test)]
mod tests;
mod timers;

pub use event::{Action, AgentStatus, Event, FirstProcess, Message};

use kb_board::time::Awake;
use kb_board::{Cause, Exit, Request, Step, VerdictKind};
use kb_host::ledger::{Phase, State};
use kb_host::linux::LOOK_AGAIN;
use kb_host::plan::Plan;
use spending::Spending;
use timers::Timers;

pub struct Machine<'a> {
    plan: &'a Plan,
    /// Other hosts may take the run once its lease is over.
    is_shared: bool,
    state: State,
    timers: Timers<'a>,
    spending: Spending,
    memory: Memory,
    /// When the phase next acts by itself: a timeout, another SIGKILL or another recall.
    alarm: Option<Awake>,
    /// The time of the event in hand, and the actions that it has led to so far.
    now: Awake,
    actions: Vec<Action>,
}

/// What this supervisor has heard and said. A successor does without it, or learns it again.
#[derive(Default)]
struct Memory {
    is_successor: bool,
    has_announced: bool,
    has_named_unkillable: bool,
    /// How many jobs have died of a signal that it did not send.
    killed_jobs: u32,
    is_hold_pending: bool,
    is_shutting_down: bool,
    request: Option<Request>,
    has_heartbeat: bool,
    /// Since the last draft of the salvage.
    has_new_output: bool,
    verdict: Option<VerdictKind>,
}

impl<'a> Machine<'a> {
    pub fn new(plan: &'a Plan, state: State, is_shared: bool, now: Awake) -> Self {
        Self {
            plan,
            is_shared,
            state,
            timers: Timers::new(&plan.limits, now),
            spending: Spending::default(),
            memory: Memory::default(),
            alarm: None,
            now,
            actions: Vec::new(),
        }
    }

    pub fn state(&self) -> &State {
        &self.state
    }

    pub fn on(&mut self, event: Event, now: Awake) -> Vec<Action> {
        use Phase::*;
        self.now = now;
        match (event, self.state.phase) {
            (Event::Spawned, _) => self.send(Message::Register),
            (Event::Adopted { first_process, has_host_restarted }, _) => {
                self.take_over(first_process, has_host_restarted)
            }
            (Event::Registered, _) => {
                self.actions.push(Action::EnterScope);
                self.advance(0);
            }
            (Event::Closed, _) | (Event::LeaseGone | Event::BoardFailed { .. }, Registering) => {
                self.actions.push(Action::Leave)
            }

            (Event::Started(child), _) => self.note_start(child),
            (Event::NotStarted(why), _) => self.end_without_process(Exit::NotStarted(why)),
            (Event::AlreadyDone, _) => self.end_without_process(Exit::Code(0)),
            (Event::Exited(exit), _) => self.note_exit(exit),
            (Event::TreeGone { agent, has_delegated }, _) => self.end_tree(agent, has_delegated),
            (Event::Delegates { are_open: false }, _) => self.end_step(),
            (Event::Delegates { are_open: true }, _) => {
                self.announce();
                self.alarm = Some(now + LOOK_AGAIN);
            }

            (Event::Tick, _) => self.tick(),
            (Event::Output(bytes), _) => self.note_output(bytes),
            (Event::Agent(status), _) => self.note_agent(status),
            (Event::Heartbeat, _) => {
                self.memory.has_heartbeat = true;
                self.timers.note_heartbeat(now);
            }
            (Event::Woken { unsent_verdict }, _) => {
                self.send(Message::Look);
                self.note_verdict(self.memory.verdict.or(unsent_verdict));
            }
            (Event::News { verdict, request }, _) => self.note_news(verdict, request),
            (Event::Held { sent_at }, _) => self.note_hold(sent_at),

            (Event::Shutdown, AwaitingShutdown { .. }) => {
                self.memory.is_shutting_down = true;
                self.end_step();
            }
            (Event::Shutdown, _) => {
                self.memory.is_shutting_down = true;
                self.stop(Cause::Shutdown);
            }
            (Event::CallerGone, _) => self.stop(Cause::CallEnded),
            (Event::DailyCostSpent, _) => self.stop_spending(Cause::DailyCost),
            (Event::LeaseGone, Asking) => self.advance(self.position() + 1),
            (Event::LeaseGone, _) => self.stop(Cause::LeaseExpired),

            // These phases cannot end without the board.
            (Event::BoardFailed { will_pass }, Asking | AwaitingDelegates | Closing) => {
                if will_pass && !self.memory.is_shutting_down {
                    self.announce();
                } else {
                    self.actions.push(Action::Leave);
                }
            }
            (Event::BoardFailed { .. }, _) => {
                if self.memory.is_hold_pending && self.timers.cut_off_at(&self.state) <= now {
                    self.stop(Cause::Partitioned);
                }
            }
        }
        std::mem::take(&mut self.actions)
    }

    /// When the next [`Event::Tick`] will matter.
    pub fn deadline(&self) -> Option<Awake> {
        let mut due = vec![self.alarm, self.hold_at()];
        match self.state.phase {
            Phase::Running | Phase::Lingering { .. } if !self.step().is_bookkeeping() => {
                due.push(self.timers.next_limit(&self.state).map(|(at, _)| at));
                due.push(self.timers.renew_at(&self.state));
            }
            Phase::Terminating { kill_at: at } | Phase::AwaitingShutdown { until: at } => {
                due.push(Some(at))
            }
            _ => {}
        }
        if self.state.phase.is_live() {
            due.push(self.spending.deadline(self.now));
        }
        due.into_iter().flatten().min()
    }

    fn tick(&mut self) {
        let now = self.now;
        if self.hold_at().is_some_and(|at| at <= now) {
            self.hold();
        }
        if self.state.phase.is_live() && !self.step().is_bookkeeping() {
            self.announce();
        }
        let is_alarm = self.alarm.take_if(|at| *at <= now).is_some();
        match self.state.phase {
            Phase::Running | Phase::Lingering { .. } if self.state.exit.is_some() || is_alarm => {
                self.terminate(None)
            }
            Phase::Running | Phase::Lingering { .. } if !self.step().is_bookkeeping() => {
                self.apply_time_limits()
            }
            Phase::Terminating { kill_at } if kill_at <= now => self.kill(now),
            Phase::Killing { since } if is_alarm => self.kill(since),
            Phase::AwaitingDelegates if is_alarm => self.send(Message::RecallDelegates),
            Phase::AwaitingShutdown { until } if until <= now => self.end_step(),
            _ => {}
        }
    }

    fn note_news(&mut self, verdict: Option<VerdictKind>, request: Option<Request>) {
        self.memory.request = request;
        if matches!(request, Some(Request::Cancel | Request::Release | Request::Take)) {
            self.stop(Cause::Released);
        }
        self.note_verdict(verdict.or(self.memory.verdict));
        if self.state.phase == Phase::Asking && !self.memory.is_hold_pending {
            self.start_if_worker_succeeded();
        }
    }

    fn note_verdict(&mut self, verdict: Option<VerdictKind>) {
        self.memory.verdict = verdict;
        if verdict.is_some() {
            self.linger();
        }
    }

    fn note_agent(&mut self, status: AgentStatus) {
        let was_final = self.spending.agent.is_final;
        let is_final = status.is_final;
        self.spending.agent = status;
        if let Some(usage) = self.spending.take_report(self.now) {
            self.send(Message::Usage(usage));
        }
        let is_lingering = matches!(self.state.phase, Phase::Lingering { .. });
        if is_final {
            self.linger();
        } else if was_final && is_lingering && self.memory.verdict.is_none() {
            // It took up work again, as it may when a background job ends.
            self.enter(Phase::Running);
        }
        if let Some(cause) = self.spending.reason_to_stop(self.plan) {
            self.stop_spending(cause);
        }
    }

    /// Starts the exit grace, which only the worker has.
    fn linger(&mut self) {
        if self.state.step == Step::Worker && self.state.phase == Phase::Running {
            self.enter(Phase::Lingering { until: self.now + self.plan.limits.exit_grace.0 });
        }
    }

    fn hold_at(&self) -> Option<Awake> {
        let is_under_way = !matches!(self.state.phase, Phase::Registering | Phase::Closing);
        let may_hold = self.is_shared && is_under_way && !self.memory.is_hold_pending;
        may_hold.then(|| self.timers.hold_at(&self.state))
    }

    fn hold(&mut self) {
        self.memory.is_hold_pending = true;
        self.send(Message::Hold);
    }

    fn note_hold(&mut self, sent_at: Awake) {
        self.memory.is_hold_pending = false;
        self.state.held_at = sent_at;
        // So that a retry elsewhere has the output, should this host never come back.
        if self.memory.has_new_output {
            self.memory.has_new_output = false;
            self.actions.push(Action::SaveDraft);
        }
    }

    /// A run that ends before this is called is reported by its ending alone.
    fn announce(&mut self) {
        if self.memory.has_announced {
            return;
        }
        self.memory.has_announced = true;
        self.actions.push(Action::Announce);
        if self.memory.is_successor {
            self.send(Message::Adopted);
        }
    }

    fn enter(&mut self, phase: Phase) {
        self.state.phase = phase;
        self.alarm = None;
    }

    fn send(&mut self, message: Message) {
        self.actions.push(Action::Send(message));
    }
}
