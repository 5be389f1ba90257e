//! Running a command for a trial: the check on other files than those which are being judged.
//!
//! A trial that hangs or floods must not cost the run its success, so it has limits and a log of its own.

use super::known::Known;
use crate::commands::Commands;
use anyhow::Result;
use kb_board::time::{Awake, Span};
use kb_board::{Argv, Exit, failing, text};
use kb_host::{Stream, linux};
use std::cell::RefCell;
use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::time::Duration;

/// A trial may take this many times as long as any check has taken to pass, and a little more.
const SLOWER: u32 = 5;
const SLACK: Duration = Duration::from_secs(60);
/// What a trial leaves of the run's `max_runtime`, for the run to end in.
const RESERVE: Duration = Duration::from_secs(5);
const LOGGED: usize = 16 << 10;

#[derive(Clone)]
pub enum Trial {
    Passed,
    /// With the end of its output.
    Failed(String),
    /// With the reason.
    Unanswered(String),
}

pub struct Failure {
    pub command: Argv,
    pub output: String,
}

pub struct Trials<'a> {
    pub commands: Commands<'a>,
    pub known: Known,
    /// A survey has this in place of the usual limits, since it is the first to build and to download.
    pub deadline: Option<Awake>,
    /// What the latest command has said, if it failed by itself.
    pub last_failure: RefCell<Option<Failure>>,
}

impl Trials<'_> {
    pub fn run(&self, argv: &Argv, dir: &Path) -> Result<Trial> {
        let limit = self.time_limit()?;
        if limit.is_zero() {
            return Ok(Trial::Unanswered("max_runtime leaves no time for the check".into()));
        }
        // The limit counts from now, so the run's silence must too.
        self.log(&format!("--- {argv}: started"));
        let (exit, output) = self.commands.capture(argv, dir, limit)?;
        let said = match &exit {
            Some(Exit::Code(1..)) => Some(output.clone()),
            Some(Exit::NotStarted(why)) => Some(why.clone()),
            _ => None,
        };
        self.last_failure.replace(said.map(|output| Failure { command: argv.clone(), output }));
        let trial = match exit {
            None => Trial::Unanswered(format!(
                "the check does not end within {}",
                Span::<true>::secs(limit.as_secs())
            )),
            Some(Exit::Code(0)) => Trial::Passed,
            Some(Exit::NotStarted(why)) => Trial::Unanswered(why),
            Some(Exit::Code(126 | 127)) => Trial::Unanswered(format!(
                "the check cannot run: {}",
                failing::in_output(&output).unwrap_or_default()
            )),
            // These come from outside, and say nothing of the code.
            Some(Exit::Signal(signal @ (1 | 2 | 9 | 15))) => {
                Trial::Unanswered(format!("the check was killed by signal {signal}"))
            }
            Some(_) => Trial::Failed(output.clone()),
        };
        let ending = match &trial {
            Trial::Passed => "passed",
            Trial::Failed(_) => "failed",
            Trial::Unanswered(why) => why,
        };
        self.log(&format!("{}--- {argv}: {ending}", text::tail(&output, LOGGED)));
        Ok(trial)
    }

    fn time_limit(&self) -> Result<Duration> {
        if let Some(deadline) = self.deadline {
            return Ok(deadline.since(linux::awake()));
        }
        let usual = self.known.longest() * SLOWER + SLACK;
        Ok(self.time_left()?.map_or(usual, |left| left.min(usual)))
    }

    /// How long a command that logs nothing can take before one of the run's limits stops it.
    pub fn time_left(&self) -> Result<Option<Duration>> {
        let Commands { home, plan, .. } = self.commands;
        let limits = &plan.limits;
        let started = home
            .run_dir(plan.lease.run)
            .ledger()?
            .map_or(linux::awake(), |ledger| ledger.state.started);
        let left = limits.max_runtime.0.map(|most| {
            (started + most.0).since(linux::awake()).saturating_sub(RESERVE + limits.kill_grace.0)
        });
        let quiet = limits.stall_after.0.map(|most| most.0.mul_f32(0.8));
        Ok(left.into_iter().chain(quiet).min())
    }

    pub fn log(&self, text: &str) {
        let path = self.commands.home.run_dir(self.commands.plan.lease.run).log(Stream::Evidence);
        let log = File::options().append(true).create(true).open(path);
        _ = log.and_then(|mut log| writeln!(log, "{text}"));
    }
}
