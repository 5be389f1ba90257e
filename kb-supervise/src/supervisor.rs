//! The supervisor's one loop: look at the world, tell the machine, do as it
//! says, and sleep until something happens.

use crate::connection::Connection;
use crate::entry::Entry;
use crate::logs::Logs;
use crate::machine::{Action, Event, Machine, Message};
use crate::outbox::Outbox;
use crate::processes::Processes;
use crate::{diagnostic, scope};
use anyhow::Result;
use kb_board::{Error, Source, Step};
use kb_host::launch::{self, Job};
use kb_host::ledger::Ledger;
use kb_host::linux::{self, Handle, Signals};
use kb_host::plan::Plan;
use kb_host::{Home, RunDir, private_dir, wake};
use kb_stages::{Ended, Line, Watched};
use std::fs::File;
use std::os::{fd::AsFd, unix::process::CommandExt};
use std::path::Path;
use std::time::Duration;

/// How often to look at what cannot wake us: logs that keep growing, and the
/// end of processes that are not our children.
const POLL_EVERY: Duration = Duration::from_millis(100);

struct Supervisor<'a> {
    home: &'a Home,
    dir: &'a RunDir,
    plan: &'a Plan,
    machine: Machine<'a>,
    /// As it was last written.
    ledger: Ledger,
    processes: Processes<'a>,
    logs: Logs<'a>,
    outbox: Outbox<'a>,
    signals: &'a mut Signals,
    wake_pipe: wake::Listener,
    /// The process that waits for a delegated run, while it lives.
    caller: Option<Handle>,
    source: Source,
    has_reported: bool,
    has_left: bool,
}

/// Sees the run through until it is closed, or until only a successor can.
/// Returns whether it has left this process as it found it, and so fit for another run.
pub fn run(
    home: &Home,
    entry: Entry,
    signals: &mut Signals,
    connection: &mut Connection,
) -> Result<bool> {
    let Entry { lock, plan, ledger, first_event, inherited } = entry;
    let dir = home.run_dir(plan.lease.run);
    let is_successor = matches!(first_event, Event::Adopted { .. });
    let source = if is_successor { Source::Reap } else { Source::Supervisor };
    let is_shared = dir.address().path().try_exists()?;
    signals.forget_write();
    let mut supervisor = Supervisor {
        signals,
        wake_pipe: home.wake_pipe(plan.lease.run).listen()?,
        machine: Machine::new(&plan, ledger.state.clone(), is_shared, linux::awake()),
        processes: Processes::new(home, &plan, is_successor, inherited),
        logs: Logs::new(&dir, &plan, &lock),
        outbox: Outbox::new(home, &plan, source, connection),
        caller: plan.caller.map(|caller| caller.open()).transpose()?.flatten(),
        home,
        dir: &dir,
        plan: &plan,
        ledger,
        source,
        has_reported: false,
        has_left: false,
    };
    if is_successor && supervisor.ledger.state.phase.is_live() {
        supervisor.processes.join_pipes(supervisor.machine.step(), supervisor.ledger.logger);
    }
    supervisor.tell(first_event);
    if is_successor {
        // The ledger must name us, even if its state has not changed.
        supervisor.write_ledger();
    }
    loop {
        if let Some(home) = dir.new_home(&lock) {
            // It becomes its own successor there. Its children stay its children.
            return Err(launch::command(&home, Job::Adopt, plan.lease.run)?.exec().into());
        }
        supervisor.look();
        supervisor.send_messages()?;
        if supervisor.has_left {
            return Ok(supervisor.is_free());
        }
        supervisor.sleep();
    }
}

impl Supervisor<'_> {
    /// A supervisor that has entered a run's scope ends with that.
    fn is_free(&mut self) -> bool {
        self.outbox.has_closed()
            && self.ledger.groups.is_empty()
            && !self.signals.told_to_stop()
            && linux::reap_child(false) == Err(linux::NO_CHILDREN)
    }

    /// Tells the machine all that has happened on this host.
    fn look(&mut self) {
        if self.signals.told_to_stop() {
            self.tell(Event::Shutdown);
        }
        if let Some(exit) = self.processes.reap(&self.ledger.state) {
            self.tell(Event::Exited(exit));
        }
        if self.ledger.state.phase.is_live() {
            self.look_at_step();
        }
        let wakeups = self.wake_pipe.drain(&self.plan.lease);
        if wakeups.heartbeat {
            self.tell(Event::Heartbeat);
        }
        if wakeups.news {
            // A file that cannot be read is reported when the board is next looked at.
            let unsent_verdict = self.home.unsent_verdict(&self.plan.lease).unwrap_or_default();
            self.tell(Event::Woken { unsent_verdict });
        }
        self.caller.take_if(|caller| caller.ends_within(Duration::ZERO));
        if self.plan.caller.is_some() && self.caller.is_none() {
            self.tell(Event::CallerGone);
        }
        self.tell(Event::Tick);
    }

    fn look_at_step(&mut self) {
        // The logs are whole only once this is known.
        let is_over = self.ledger.state.exit.is_some() && self.processes.are_gone(&self.ledger);
        if let Some(bytes) = self.logs.new_output(self.signals) {
            self.tell(Event::Output(bytes));
        }
        if is_over {
            let agent =
                self.logs.finished_reader().map(|agent| (agent.report.clone(), agent.has_worked));
            let has_delegated = self.dir.has_delegated().exists();
            self.tell(Event::TreeGone { agent, has_delegated });
        } else if let Some(status) = self.logs.read_agent() {
            self.tell(Event::Agent(status));
        }
    }

    /// Sends what is due, and tells the machine each answer. Returns the error that made it leave.
    fn send_messages(&mut self) -> Result<()> {
        while !self.has_left
            && let Some(answer) = self.outbox.send_next(&self.ledger, &mut self.logs)
        {
            match answer {
                Ok(events) => events.into_iter().for_each(|event| self.tell(event)),
                Err(error) => {
                    self.tell(match error {
                        Error::NotYours(_) => Event::LeaseGone,
                        Error::Unavailable(_) => Event::BoardFailed { will_pass: true },
                        _ => Event::BoardFailed { will_pass: false },
                    });
                    if self.has_left {
                        return Err(error.into());
                    }
                    // A failure may have taken long, and the world comes first.
                    break;
                }
            }
        }
        if let Some(ended) = self.outbox.take_closed() {
            self.report_end(ended);
        }
        Ok(())
    }

    fn sleep(&mut self) {
        let state = &self.ledger.state;
        let mut deadlines = vec![self.machine.deadline(), self.outbox.deadline()];
        if state.phase.is_live()
            && (!self.signals.awaits_write() || self.processes.need_polling(state))
        {
            deadlines.push(Some(linux::awake() + POLL_EVERY));
        }
        let timeout = deadlines.into_iter().flatten().min().map(|at| at.since(linux::awake()));
        let mut fds = vec![self.signals.as_fd(), self.wake_pipe.as_fd()];
        fds.extend(self.caller.as_ref().map(AsFd::as_fd));
        fds.extend(self.processes.inherited().map(AsFd::as_fd));
        linux::wait_readable(&fds, timeout);
    }

    /// One transition: the new state is written down, and only then acted on.
    fn tell(&mut self, event: Event) {
        let actions = self.machine.on(event, linux::awake());
        let has_new_logger =
            self.processes.logger().is_some_and(|id| Some(id) != self.ledger.logger);
        if self.ledger.state != *self.machine.state() || has_new_logger {
            self.ledger.logger = self.processes.logger();
            self.ledger.state = self.machine.state().clone();
            self.write_ledger();
        }
        actions.into_iter().for_each(|action| self.act(action));
    }

    fn act(&mut self, action: Action) {
        match action {
            Action::EnterScope => {
                let group = scope::enter(self.plan, &mut self.ledger.groups);
                self.processes.start_in(group);
                if !self.ledger.groups.is_empty() {
                    self.write_ledger();
                }
            }
            Action::Start => {
                let answer = self.processes.start(self.machine.step());
                self.tell(answer);
            }
            Action::Announce => self.announce(),
            Action::Diagnose(cause) if !self.logs.show_work() => {
                let members = self.processes.census(&self.ledger);
                diagnostic::write(self.dir, self.plan, &self.ledger.state, cause, members);
            }
            Action::Diagnose(_) => {}
            Action::SaveDraft => self.outbox.save_draft(),
            Action::Terminate => self.processes.terminate(&self.ledger),
            Action::Kill { is_overdue } => {
                let pids = self.processes.kill(&self.ledger);
                if is_overdue && !pids.is_empty() {
                    self.outbox.push(Message::Unkillable(pids));
                }
            }
            Action::Measure => {
                self.ledger.consumed =
                    scope::consumed(&self.ledger.groups, self.source, self.processes.consumed());
                self.write_ledger();
            }
            Action::MarkDone(mark) => self.mark_done(&mark),
            Action::Send(message) => self.outbox.push(message),
            Action::Leave => self.has_left = true,
        }
    }

    /// A failure costs only what a successor would know.
    fn write_ledger(&self) {
        if let Err(error) = self.dir.write_ledger(&self.ledger) {
            self.dir.log_problem(format_args!("cannot write the ledger: {error:#}"));
        }
    }

    fn mark_done(&self, mark: &Path) {
        let made = private_dir(mark.parent().unwrap_or(mark)).and_then(|()| File::create(mark));
        if let Err(error) = made {
            let mark = mark.display();
            self.dir.log_problem(format_args!(
                "cannot make {mark}, so its step will run again: {error}"
            ));
        }
    }

    fn announce(&mut self) {
        let state = &self.ledger.state;
        let worker = if state.step == Step::Worker { state.child } else { None };
        let processes = kb_stages::Processes {
            pid: worker.map(|worker| worker.pid),
            supervisor_pid: self.ledger.supervisor.pid,
            scope: self.processes.scope().map(Into::into),
        };
        let watched = Watched {
            task: Some(self.plan.task),
            run: Some(self.plan.lease.run),
            processes: Some(processes),
        };
        self.report(match self.source {
            Source::Reap => Line::Adopted(watched),
            _ => Line::Spawned(watched),
        });
    }

    fn report_end(&mut self, ended: Ended) {
        self.report(match self.source {
            Source::Reap => Line::Reaped(ended),
            // A first supervisor that has not announced itself has started nothing.
            _ => Line::SpawnFailed(ended),
        });
    }

    /// Answers whoever started us, who reads one line.
    fn report(&mut self, line: Line) {
        if !self.has_reported {
            self.has_reported = true;
            _ = kb_cli::output::json([line]);
        }
    }
}
