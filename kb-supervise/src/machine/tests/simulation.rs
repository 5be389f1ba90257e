//! A pretend host and board, on which a supervisor can be lost between any two of its acts.

use crate::machine::{Action, Event, FirstProcess, Machine, Message};
use kb_board::time::Awake;
use kb_board::{Course, Exit, Step, VerdictKind};
use kb_host::ledger::State;
use kb_host::linux::ProcessId;
use kb_host::plan::Plan;
use std::collections::VecDeque;
use std::time::Duration;

const A_MOMENT: Duration = Duration::from_millis(50);
const A_STEP: Duration = Duration::from_secs(1);

/// How the worker behaves. Every other step exits with 0.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Habit {
    Succeeds,
    Fails,
    DiesOfSigterm,
    /// It calls `kb complete`, and then lasts until SIGKILL.
    Lingers,
    /// It succeeds, and leaves a delegated run open.
    Delegates,
}

/// What happens while the run has no supervisor.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Meanwhile {
    Nothing,
    StepEnds,
    HostRestarts,
}

struct Process {
    id: ProcessId,
    step: Step,
    ends_at: Option<Awake>,
    exit: Exit,
}

/// The supervisor was lost.
pub struct Crash;

pub struct World<'a> {
    plan: &'a Plan,
    habit: Habit,
    now: Awake,
    /// How many more acts the supervisor lives for.
    acts_left: usize,
    ledger: State,
    process: Option<Process>,
    open_delegates: u32,
    is_registered: bool,
    pub verdict: Option<VerdictKind>,
    pub started: Vec<Step>,
    /// The steps that ran to their own end, in order.
    pub finished: Vec<Step>,
    pub closed_with: Option<Course>,
}

impl<'a> World<'a> {
    pub fn new(plan: &'a Plan, habit: Habit) -> Self {
        Self {
            plan,
            habit,
            now: Awake(0),
            acts_left: 0,
            ledger: State::new(Awake(0)),
            process: None,
            open_delegates: 0,
            is_registered: false,
            verdict: None,
            started: Vec::new(),
            finished: Vec::new(),
            closed_with: None,
        }
    }

    /// The state as a successor reads it from a file.
    pub fn saved(&self) -> State {
        serde_json::from_str(&serde_json::to_string(&self.ledger).unwrap()).unwrap()
    }

    /// Lets `meanwhile` happen, and returns what a successor then finds.
    pub fn adoption(&mut self, meanwhile: Meanwhile) -> Event {
        let has_host_restarted = meanwhile == Meanwhile::HostRestarts;
        if has_host_restarted {
            self.process = None;
            self.now = Awake(0);
        } else if meanwhile == Meanwhile::StepEnds {
            self.now = self.now + A_STEP;
            self.reap();
        }
        let first_process = match &self.process {
            Some(process) => FirstProcess::Alive(process.id),
            None if self.saved().child.is_some() && !has_host_restarted => {
                FirstProcess::Ended(Exit::Lost)
            }
            None => FirstProcess::Unknown,
        };
        Event::Adopted { first_process, has_host_restarted }
    }

    /// Plays one supervisor from the ledger, until it leaves or has made `acts` acts.
    pub fn supervise(&mut self, first: Event, is_shared: bool, acts: usize) -> Result<(), Crash> {
        self.acts_left = acts;
        let mut machine = Machine::new(self.plan, self.saved(), is_shared, self.now);
        let mut events = VecDeque::from([first]);
        for _ in 0..100_000 {
            let Some(event) = events.pop_front() else {
                events = self.look(&machine);
                continue;
            };
            let actions = machine.on(event, self.now);
            if *machine.state() != self.ledger {
                self.spend_act()?;
                self.ledger = machine.state().clone();
            }
            for action in actions {
                self.spend_act()?;
                match action {
                    Action::Leave => return Ok(()),
                    Action::Start => events.push_front(self.start(machine.step().name)),
                    Action::Send(message) => events.extend(self.answer(message, machine.state())),
                    Action::Terminate => self.signal(15),
                    Action::Kill { .. } => self.signal(9),
                    _ => {}
                }
            }
        }
        panic!("the supervisor never leaves: {:?}", machine.state());
    }

    fn spend_act(&mut self) -> Result<(), Crash> {
        self.acts_left = self.acts_left.checked_sub(1).ok_or(Crash)?;
        Ok(())
    }

    fn look(&mut self, machine: &Machine) -> VecDeque<Event> {
        self.now = self.now + A_MOMENT;
        let mut events = VecDeque::from_iter(self.reap().map(Event::Exited));
        if machine.state().phase.is_live() && self.process.is_none() {
            let has_delegated =
                self.habit == Habit::Delegates && self.started.contains(&Step::Worker);
            events.push_back(Event::TreeGone { agent: None, has_delegated });
        }
        events.push_back(Event::Tick);
        events
    }

    fn reap(&mut self) -> Option<Exit> {
        let now = self.now;
        let process =
            self.process.take_if(|process| process.ends_at.is_some_and(|at| at <= now))?;
        if let Exit::Code(_) = process.exit {
            self.finished.push(process.step);
        }
        Some(process.exit)
    }

    fn start(&mut self, step: Step) -> Event {
        assert!(self.process.is_none(), "{step} starts beside another step");
        assert_eq!(self.open_delegates, 0, "{step} starts beside a delegated run");
        assert!(
            self.is_registered || step == Step::Snapshot,
            "{step} starts before the board knows"
        );
        self.started.push(step);
        let id = ProcessId { started: 1, pid: 100 + self.started.len() as i32 };
        let mut process =
            Process { id, step, ends_at: Some(self.now + A_STEP), exit: Exit::Code(0) };
        match (step, self.habit) {
            (Step::Worker, Habit::Fails) => process.exit = Exit::Code(1),
            (Step::Worker, Habit::DiesOfSigterm) => process.exit = Exit::Signal(15),
            (Step::Worker, Habit::Delegates) => self.open_delegates = 3,
            (Step::Worker, Habit::Lingers) => {
                self.verdict = Some(VerdictKind::Completed);
                process.ends_at = None;
            }
            _ => {}
        }
        self.process = Some(process);
        Event::Started(id)
    }

    fn signal(&mut self, signal: i32) {
        if let Some(process) = &mut self.process
            && (signal == 9 || process.ends_at.is_some())
        {
            process.ends_at = Some(self.now);
            process.exit = Exit::Signal(signal);
        }
    }

    fn answer(&mut self, message: Message, state: &State) -> Vec<Event> {
        let news = Event::News { verdict: self.verdict, request: None };
        match message {
            Message::Register => {
                self.is_registered = true;
                vec![Event::Registered]
            }
            // A worker gives its verdict as it starts, so the board has it by its pid.
            Message::Look | Message::WorkerPid(_) | Message::Renew { .. } => vec![news],
            Message::Hold => vec![Event::Held { sent_at: self.now }, news],
            Message::RecallDelegates => {
                self.open_delegates = self.open_delegates.saturating_sub(1);
                vec![Event::Delegates { are_open: self.open_delegates > 0 }]
            }
            Message::Close => {
                assert!(self.process.is_none(), "the run closes with a live process");
                assert_eq!(self.open_delegates, 0, "the run closes before those that it delegated");
                let course = state.course.clone().expect("a course to judge");
                assert_eq!(*self.closed_with.get_or_insert(course.clone()), course, "two endings");
                vec![Event::Closed]
            }
            Message::Adopted | Message::Usage(_) | Message::Unkillable(_) => Vec::new(),
        }
    }
}
