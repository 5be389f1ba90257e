//! The messages that wait to be sent to the board, and sending them.
//!
//! One that fails stays here and is tried again later. While a step runs, a try
//! waits only briefly, so a locked or full board delays no limit.

use crate::connection::Connection;
use crate::ending;
use crate::logs::Logs;
use crate::machine::{Event, Message};
use kb_board::rules::{close, delegate, lease, money};
use kb_board::time::Awake;
use kb_board::{Board, Ending, Error, Result, Run, Source, Step, Tx};
use kb_host::launch::Job;
use kb_host::ledger::{Ledger, Phase};
use kb_host::plan::Plan;
use kb_host::{Home, RunDir, linux, read_if_exists};
use kb_stages::{Ended, supervisors};
use std::mem::discriminant;
use std::time::Duration;

/// How long a try waits for the board while a step runs.
const WHILE_RUNNING: Duration = Duration::from_millis(200);
/// Within the time that `kb-spawn` waits for our report.
const AT_THE_START: Duration = Duration::from_secs(4);
const BETWEEN_STEPS: Duration = Duration::from_secs(2);

/// A run that follows another at once may be as short, and then its close can bring its worker's pid.
const PID_WAITS: Duration = Duration::from_millis(40);

const RETRY_AFTER: Duration = Duration::from_millis(500);
/// For a local board that needs a person, or a newer kb.
const RETRY_UNUSABLE_AFTER: Duration = Duration::from_secs(10);

pub struct Outbox<'a> {
    home: &'a Home,
    dir: RunDir,
    plan: &'a Plan,
    source: Source,
    messages: Vec<Message>,
    retry_at: Awake,
    follows_another_run: bool,
    unsent_pid: Option<i32>,
    connection: &'a mut Connection,
    /// Read from the run's files once, however often the close is tried.
    ending: Option<Ending>,
    closed: Option<Ended>,
    has_closed: bool,
}

impl<'a> Outbox<'a> {
    pub fn new(
        home: &'a Home,
        plan: &'a Plan,
        source: Source,
        connection: &'a mut Connection,
    ) -> Self {
        Self {
            home,
            dir: home.run_dir(plan.lease.run),
            plan,
            source,
            messages: Vec::new(),
            retry_at: Awake(0),
            follows_another_run: connection.closes_at().is_some(),
            unsent_pid: None,
            connection,
            ending: None,
            closed: None,
            has_closed: false,
        }
    }

    /// Replaces an earlier message of the same kind.
    pub fn push(&mut self, message: Message) {
        use Message::*;
        match message {
            Look | Hold | RecallDelegates | Close => self.retry_at = Awake(0),
            WorkerPid(_) if self.follows_another_run && self.messages.is_empty() => {
                self.retry_at = linux::awake() + PID_WAITS;
            }
            _ => {}
        }
        if message == Close
            && let Some(WorkerPid(pid)) =
                self.messages.extract_if(.., |earlier| matches!(earlier, WorkerPid(_))).next()
        {
            self.unsent_pid = Some(pid);
        }
        self.messages.retain(|earlier| discriminant(earlier) != discriminant(&message));
        self.messages.push(message);
        self.messages.sort_by_key(|message| match message {
            Register => 0,
            Look | Hold => 1,
            Close => 3,
            _ => 2,
        });
    }

    /// When [`Outbox::send_next`] next has something to do.
    pub fn deadline(&self) -> Option<Awake> {
        if self.messages.is_empty() { self.connection.closes_at() } else { Some(self.retry_at) }
    }

    pub fn has_closed(&self) -> bool {
        self.has_closed
    }

    /// How the run ended, once this supervisor has closed it.
    pub fn take_closed(&mut self) -> Option<Ended> {
        self.closed.take()
    }

    /// Sends one message, if one is due, and returns the board's answer.
    pub fn send_next(&mut self, ledger: &Ledger, logs: &mut Logs) -> Option<Result<Vec<Event>>> {
        let now = linux::awake();
        if self.messages.is_empty() || now < self.retry_at {
            self.connection.close_if_idle(now);
            return None;
        }
        let message = self.messages.remove(0);
        let answer = self.send(&message, ledger, logs);
        let wait = match answer {
            Ok(_) | Err(Error::NotYours(_)) => return Some(answer),
            Err(Error::Unavailable(_)) => RETRY_AFTER,
            // On a shared board the worker's time is running out.
            Err(_) if self.dir.address().path().exists() => RETRY_AFTER,
            Err(_) => RETRY_UNUSABLE_AFTER,
        };
        self.retry_at = linux::awake() + wait;
        self.messages.insert(0, message);
        Some(answer)
    }

    /// If it fails, the logs are still on disk.
    pub fn save_draft(&mut self) {
        let mut salvage = self.dir.salvage_of(self.plan.agent.as_ref(), self.source);
        let secrets = self.plan.secrets();
        salvage.logs_mut().for_each(|log| *log = secrets.mask_values(log));
        let lease = &self.plan.lease;
        _ = self.write_one(WHILE_RUNNING, |tx| {
            lease::save_draft(tx, &lease::held(tx, lease)?, salvage)
        });
    }

    fn with_board<T>(
        &mut self,
        patience: Duration,
        work: impl FnOnce(&mut Board) -> Result<T>,
    ) -> Result<T> {
        self.connection.with_board(self.home, patience, work)
    }

    fn write_one<T>(
        &mut self,
        patience: Duration,
        rule: impl FnOnce(&Tx) -> Result<T>,
    ) -> Result<T> {
        self.with_board(patience, |board| board.write_one(rule))
    }

    fn send(&mut self, message: &Message, ledger: &Ledger, logs: &mut Logs) -> Result<Vec<Event>> {
        let patience = match ledger.state.phase {
            Phase::Registering => AT_THE_START,
            phase if phase.is_live() => WHILE_RUNNING,
            _ => BETWEEN_STEPS,
        };
        let plan = self.plan;
        let lease = &plan.lease;
        let supervisor_pid = ledger.supervisor.pid;
        let sent_at = linux::awake();
        match message {
            Message::Register => {
                let start = lease::Start {
                    supervisor_pid,
                    needs_verify: plan.has(Step::Verify),
                    last_comment: plan.last_comment,
                    agent: plan.agent.as_ref().map(|agent| agent.agent),
                    resumed: plan.agent.as_ref().is_some_and(|agent| agent.resumes.is_some()),
                };
                self.write_one(patience, |tx| lease::start(tx, lease, start))?;
                Ok(vec![Event::Registered])
            }
            Message::Adopted => {
                self.write_one(patience, |tx| lease::note_adoption(tx, lease, supervisor_pid))?;
                Ok(Vec::new())
            }
            Message::Look => {
                // This comes first, since any write moves it to the board.
                let unsent = self.home.unsent_verdict(lease)?;
                let run =
                    self.with_board(patience, |board| board.read(|tx| lease::held(tx, lease)))?;
                Ok(vec![Event::News { verdict: run.verdict.or(unsent), request: run.request }])
            }
            Message::Hold => {
                let run = self.write_one(patience, |tx| lease::hold(tx, lease))?;
                Ok(vec![Event::Held { sent_at }, news(&run)])
            }
            Message::Renew { extensions, until } => {
                let renew =
                    |tx: &Tx| lease::renew(tx, lease, *extensions, until.since(tx.now.awake));
                let run = self.write_one(patience, renew)?;
                Ok(vec![news(&run)])
            }
            Message::WorkerPid(pid) => {
                let note = |tx: &Tx| lease::note_worker(tx, lease, *pid);
                self.with_board(patience, |board| board.write_one_unsynced(note))?;
                Ok(Vec::new())
            }
            Message::Unkillable(pids) => {
                self.write_one(patience, |tx| lease::note_unkillable(tx, lease, pids))?;
                Ok(Vec::new())
            }
            Message::Usage(usage) => {
                let note = |tx: &Tx| money::note_usage(tx, lease, usage.clone());
                let is_spent = self.with_board(patience, |board| board.write(note))?;
                Ok(if is_spent { vec![Event::DailyCostSpent] } else { Vec::new() })
            }
            Message::RecallDelegates => {
                let recall = |tx: &Tx| delegate::recall(tx, lease.run);
                let open = self.with_board(patience, |board| board.write(recall))?;
                open.iter().for_each(|run| self.alert_supervisor(run));
                Ok(vec![Event::Delegates { are_open: !open.is_empty() }])
            }
            Message::Close => {
                self.close(patience, ledger, logs)?;
                Ok(vec![Event::Closed])
            }
        }
    }

    /// Wakes a delegated run's supervisor, or starts one if it has none.
    fn alert_supervisor(&self, run: &Run) {
        if !self.home.is_orphan(run.id) {
            self.home.wake_pipe(run.id).wake();
        } else if let Err(error) = supervisors::launch(self.home, Job::Adopt, run.id, None) {
            self.dir.log_problem(format_args!("{error:#}"));
        }
    }

    /// Each part renews the lease, so no other host takes the run over while its work goes up.
    fn upload_bundle(&mut self, patience: Duration) -> Result<()> {
        let Some(bytes) = read_if_exists(&self.dir.bundle())? else { return Ok(()) };
        let Plan { task, lease, .. } = self.plan;
        let renew = |tx: &Tx| {
            if lease::run_of(tx, lease)?.is_open() {
                lease::hold(tx, lease)?;
            }
            Ok(())
        };
        let name = Run::bundle_name(lease.run);
        match self.with_board(patience, |board| board.upload(*task, &name, &bytes, renew)) {
            // The board does not know this run, as after a restore.
            Err(Error::NotYours(_)) => Ok(()),
            result => result,
        }
    }

    /// Every supervised run ends here, whatever ended it.
    fn close(&mut self, patience: Duration, ledger: &Ledger, logs: &mut Logs) -> Result<()> {
        let plan = self.plan;
        let ending = match &self.ending {
            Some(ending) => ending.clone(),
            None => {
                let ending =
                    ending::read(&self.dir, plan, ledger, logs.finished_reader(), self.source)?;
                self.ending.insert(Ending { unsent_pid: self.unsent_pid, ..ending }).clone()
            }
        };
        // The run must not close without a verdict whose file cannot be read.
        self.home.unsent_verdict(&plan.lease)?;
        self.upload_bundle(patience)?;
        let close = |tx: &Tx| close::close_or_add_salvage(tx, &plan.lease, ending);
        let closed = self.with_board(patience, |board| board.write(close))?;
        self.home.wake_pipe(plan.lease.run).remove();
        self.has_closed = true;
        self.closed = closed.map(|closed| Ended::of(&closed.run, closed.task.status));
        Ok(())
    }
}

fn news(run: &Run) -> Event {
    Event::News { verdict: run.verdict, request: run.request }
}
