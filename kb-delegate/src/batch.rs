//! Seeing a call's children through: starting them as slots come free, and
//! collecting each when its run has closed.
//!
//! Once a child has started, no error ends the call. It is waited out, or it
//! interrupts the children; either way every result is printed.

use crate::entry::{ChildStatus, Entry};
use crate::request::Child;
use crate::stale::{self, Watched};
use anyhow::Result;
use kb_board::rules::reclaim::{self, Presence};
use kb_board::rules::{delegate, lease};
use kb_board::time::Awake;
use kb_board::{Actor, Beat, Board, Error, Run};
use kb_cli::output;
use kb_config::Config;
use kb_host::linux::{self, ProcessId, Signals};
use kb_host::{Home, RunDir};
use kb_ops::Client;
use kb_stages::{spawn, supervisors};
use std::collections::VecDeque;
use std::os::fd::AsFd;
use std::path::PathBuf;
use std::time::Duration;

/// An agent may give up on a tool that is silent for long.
const LONGEST_SILENCE: Duration = Duration::from_secs(20);

pub struct Batch<'a> {
    home: &'a Home,
    board: Board,
    config: &'a Config,
    host: String,
    actor: Actor,
    parent: Option<Run>,
    call: spawn::Call,
    parents_reads: Vec<PathBuf>,
    waiting: VecDeque<(usize, Child)>,
    running: Vec<(usize, Run, Watched)>,
    ended: Vec<Entry>,
    total: usize,
    signals: Signals,
    is_stopping: bool,
    next_beat: Awake,
    next_progress_line: Awake,
}

impl<'a> Batch<'a> {
    pub fn new(
        home: &'a Home,
        board: Board,
        config: &'a Config,
        actor: Actor,
        parent: Option<Run>,
        children: Vec<Child>,
    ) -> Result<Self> {
        let mut call = spawn::Call { caller: ProcessId::own()?, env: None };
        let mut parents_reads = Vec::new();
        if let Some(parent) = &parent
            && parent.is_supervised()
        {
            let dir = home.run_dir(parent.id);
            std::fs::write(dir.has_delegated(), "")?;
            if parent.agent.is_some() {
                call.env = environment_of(&dir);
                parents_reads = stale::read_by(&dir)?;
            }
        }
        Ok(Self {
            host: home.host_id()?,
            call,
            parents_reads,
            total: children.len(),
            waiting: children.into_iter().enumerate().collect(),
            running: Vec::new(),
            ended: Vec::new(),
            signals: Signals::catch()?,
            is_stopping: false,
            next_beat: Awake(0),
            next_progress_line: linux::awake() + LONGEST_SILENCE,
            home,
            board,
            config,
            actor,
            parent,
        })
    }

    /// The results, in input order.
    pub fn run(mut self) -> Vec<Entry> {
        while self.ended.len() < self.total {
            // With nobody left to read the results, there is no call.
            self.is_stopping |=
                self.signals.told_to_stop() || linux::is_hung_up(std::io::stdout().as_fd());
            if self.is_stopping {
                self.interrupt();
            }
            while let Ok(Some(_)) = linux::reap_child(false) {}
            if let Err(error) = self.advance() {
                self.handle_error(&error);
            }
            if self.ended.len() < self.total {
                // A supervisor's exit wakes us. A slot freed by another call does not.
                linux::wait_readable(&[self.signals.as_fd()], Some(linux::LOOK_AGAIN));
            }
        }
        self.ended.sort_by_key(|entry| entry.task_index);
        self.ended
    }

    fn advance(&mut self) -> Result<()> {
        if !self.is_stopping {
            self.heartbeat()?;
        }
        self.collect()?;
        self.reap_children()?;
        let most = self.config.delegation.max_concurrent_children.get() as usize;
        while self.running.len() < most && !self.signals.told_to_stop() && self.start_next()? {}
        Ok(())
    }

    /// A parent that waits is not stalled. The heartbeat also tells us if it has ended.
    fn heartbeat(&mut self) -> Result<()> {
        let now = linux::awake();
        if self.next_progress_line <= now {
            self.next_progress_line = now + LONGEST_SILENCE;
            output::say(format_args!(
                "{} of {} ended, {} running",
                self.ended.len(),
                self.total,
                self.running.len()
            ));
        }
        let Some(parent) = &self.parent else { return Ok(()) };
        if now < self.next_beat {
            return Ok(());
        }
        let shortest = parent
            .limits
            .stall_after
            .0
            .map_or(Duration::MAX, |span| span.0)
            .min(parent.limits.ttl.0);
        self.next_beat = now + (shortest / 4).min(LONGEST_SILENCE);
        Client { home: self.home.clone(), actor: self.actor.clone() }
            .heartbeat(Beat::default())
            .map(drop)
    }

    fn collect(&mut self) -> Result<()> {
        for at in (0..self.running.len()).rev() {
            let lease = self.running[at].1.lease();
            let (run, salvage) = self.board.read(|tx| {
                let run = lease::run_of(tx, &lease)?;
                let salvage = if run.is_open() { None } else { tx.salvage(run.id)? };
                Ok((run, salvage))
            })?;
            if run.is_open() {
                self.running[at].1 = run;
            } else {
                let (index, _, watched) = self.running.remove(at);
                self.end(Entry::of(index, run, salvage, watched.changed()));
            }
        }
        Ok(())
    }

    /// What a tick would do, but only for the runs that hold this parent's slots.
    fn reap_children(&mut self) -> Result<()> {
        let runs = match &self.parent {
            Some(parent) => self.board.read(|tx| delegate::open_children(tx, parent.id))?,
            None => self.running.iter().map(|(_, run, _)| run.clone()).collect(),
        };
        for run in runs {
            if run.is_supervised() && self.home.is_orphan(run.id) {
                supervisors::adopt(self.home, &[run.id])?;
            } else if !run.is_supervised() && run.is_expired(&linux::now()) {
                self.board.write(|tx| reclaim::apply(tx, &run, Presence::Dead))?;
            }
        }
        Ok(())
    }

    /// Whether another may be tried at once.
    fn start_next(&mut self) -> Result<bool> {
        let Some((index, child)) = self.waiting.front() else { return Ok(false) };
        let index = *index;
        match self.board.write(|tx| {
            delegate::start(tx, &self.config.policy(), &self.host, &self.actor, &child.spec)
        }) {
            Ok(None) => return Ok(false),
            Ok(Some(run)) => {
                let title = child.spec.task.title.as_deref().unwrap_or_default();
                output::say(format_args!("[{index}] started as task {}: {title}", run.task));
                let watched = Watched::new(self.parents_reads.iter().chain(&child.read_files));
                self.waiting.pop_front();
                self.running.push((index, run.clone(), watched));
                spawn::spawn_one(self.home, &mut self.board, &run, Some(&self.call))?;
            }
            Err(Error::Invalid(why) | Error::Forbidden(why)) => {
                self.drop_next(ChildStatus::Error, &why)
            }
            Err(error) => return Err(error.into()),
        }
        Ok(true)
    }

    fn drop_next(&mut self, status: ChildStatus, why: &str) {
        if let Some((task_index, child)) = self.waiting.pop_front() {
            self.end(Entry {
                task_index,
                status,
                error: Some(why.into()),
                role: child.spec.role,
                ..Entry::default()
            });
        }
    }

    /// By signal, so that it works while the board does not.
    fn interrupt(&mut self) {
        while !self.waiting.is_empty() {
            self.drop_next(ChildStatus::Interrupted, "the call was interrupted before it started");
        }
        for (_, run, _) in &self.running {
            if let Some(supervisor) = supervisor_of(&self.home.run_dir(run.id))
                && let Ok(Some(handle)) = supervisor.open()
            {
                handle.terminate();
            }
        }
    }

    /// A busy board comes back. Any other fault interrupts the call, which then ends without the board.
    fn handle_error(&mut self, error: &anyhow::Error) {
        if !self.is_stopping {
            if !matches!(error.downcast_ref(), Some(Error::Unavailable(_))) {
                output::say(format_args!("{error:#}"));
                self.is_stopping = true;
            }
            return;
        }
        let home = self.home;
        let is_gone = |(_, run, _): &mut (usize, Run, Watched)| {
            !home.run_dir(run.id).has_processes(&run.lease())
        };
        for (index, run, watched) in self.running.extract_if(.., is_gone).collect::<Vec<_>>() {
            let salvage = home.run_dir(run.id).salvage(kb_board::Source::Request);
            self.end(Entry::of(index, run, Some(salvage), watched.changed()));
        }
    }

    fn end(&mut self, entry: Entry) {
        let why = entry
            .error
            .as_ref()
            .map_or_else(String::new, |error| format!(": {}", kb_board::text::head(error, 200)));
        output::say(format_args!(
            "[{}] {} after {:.1} s{why}",
            entry.task_index, entry.status, entry.duration_seconds
        ));
        self.ended.push(entry);
    }
}

/// An agent hands its tools only some of its variables, often not its keys, and
/// adds its own. So a child gets what the agent itself was started from.
fn environment_of(dir: &RunDir) -> Option<supervisors::Environment> {
    supervisor_of(dir)?.environment()
}

fn supervisor_of(dir: &RunDir) -> Option<ProcessId> {
    let ledger = dir.ledger().ok()??;
    ledger.is_from_here().then_some(ledger.supervisor)
}
