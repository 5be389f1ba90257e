//! Noticing that a run's logs grow, and reading those of a known agent.

use crate::machine::AgentStatus;
use kb_agents::Reader;
use kb_host::linux::Signals;
use kb_host::plan::Plan;
use kb_host::{AgentLog, RunDir, Stream};
use std::fs::File;

pub struct Logs<'a> {
    dir: &'a RunDir,
    /// The run's directory, open.
    folder: &'a File,
    /// What [`RunDir::output`] gave last.
    seen: (u64, i64),
    is_quiet: bool,
    agent: Option<AgentLog>,
}

impl<'a> Logs<'a> {
    /// A successor reads an agent's logs from their start, and so knows all that its forerunner did.
    pub fn new(dir: &'a RunDir, plan: &Plan, folder: &'a File) -> Self {
        let agent =
            plan.agent.as_ref().map(|agent| dir.follow(agent).with_journal(agent.journal.as_ref()));
        Self { dir, folder, seen: (0, 0), is_quiet: true, agent }
    }

    /// The logs' size, if they were written to since the last call.
    ///
    /// Quiet logs wake us at their next write. Busy ones are polled instead, so
    /// that a flood costs no signal for each write.
    pub fn new_output(&mut self, signals: &mut Signals) -> Option<u64> {
        // Asking to be woken comes before the look, so no write falls between.
        if self.is_quiet {
            signals.await_write(self.folder);
        }
        let output = self.dir.output();
        self.is_quiet = output == self.seen;
        self.seen = output;
        (!self.is_quiet).then_some(output.0)
    }

    /// Reads what the agent has printed since the last call.
    pub fn read_agent(&mut self) -> Option<AgentStatus> {
        let log = self.agent.as_mut()?;
        let has_backlog = log.read(false);
        log.reader.transcript = String::new();
        let Reader { usage, rounds, is_final, is_asleep, .. } = &log.reader;
        Some(AgentStatus {
            usage: usage.clone(),
            rounds: *rounds,
            is_final: *is_final,
            is_asleep: *is_asleep,
            has_journal: log.has_journal(),
            has_backlog,
        })
    }

    /// Reads the agent's output to its end, once it is gone.
    pub fn finished_reader(&mut self) -> Option<&Reader> {
        let log = self.agent.as_mut()?;
        while log.read(true) {
            log.reader.transcript.clear();
        }
        Some(&log.reader)
    }

    /// Whether the worker has shown any sign of work. An agent's own chatter is none.
    pub fn show_work(&self) -> bool {
        match &self.agent {
            Some(log) => log.reader.has_worked,
            None => self.dir.log_size(Stream::Stdout) + self.dir.log_size(Stream::Stderr) > 0,
        }
    }
}
