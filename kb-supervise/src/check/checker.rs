//! Running the check on one version of a project after another, in the run's warm checkout.

use super::known::Known;
use crate::commands::Commands;
use anyhow::{Context, Result};
use kb_board::time::Span;
use kb_board::{Argv, CheckFailure, Exit, failing, text};
use kb_evidence::Version;
use kb_host::git::{Git, Setup, Use, WarmCheckout};
use kb_host::plan::{Check, Plan};
use kb_host::{Home, Stream, linux};
use std::cell::RefCell;
use std::collections::BTreeSet;
use std::io::Write;
use std::path::Path;
use std::time::Duration;

/// A trial may take this many times as long as any check has taken to pass, and a little more.
const SLOWER: u32 = 5;
const SLACK: Duration = Duration::from_secs(60);
/// What a trial leaves of the run's `max_runtime`, for the run to end in.
const RESERVE: Duration = Duration::from_secs(5);
const LOGGED: usize = 16 << 10;

/// A run of the check on other files than those which are being judged.
#[derive(Clone)]
pub enum Trial {
    Passed,
    /// With the end of its output.
    Failed(String),
    /// With the reason.
    Unanswered(String),
}

pub struct Checker<'a> {
    commands: Commands<'a>,
    check: &'a Check,
    checkout: WarmCheckout,
    known: Known,
}

impl<'a> Checker<'a> {
    pub fn new(home: &'a Home, plan: &'a Plan) -> Result<Self> {
        let check = plan.check.as_ref().context("the run's plan has no check")?;
        let checkout = check.checkouts.take(home, plan.lease.run)?;
        Ok(Self {
            commands: Commands { home, plan },
            known: Known::of(home, check),
            check,
            checkout,
        })
    }

    pub fn repo(&self) -> Git {
        self.checkout.repo().clone()
    }

    pub fn built_among(&self, paths: Vec<String>) -> Vec<String> {
        self.checkout.built_among(paths)
    }

    fn command(&self) -> Result<&'a Argv> {
        self.check.command.as_ref().context("the run's plan has no check")
    }

    /// Gives the checkout a commit. Returns the exit of a `setup` that has failed.
    fn show(&mut self, commit: &str, purpose: Use) -> Result<Option<Exit>> {
        let failure = RefCell::new(None);
        let setup = self.check.setup.as_ref().map(|argv| {
            |dir: &Path| {
                let exit = self.commands.run(argv, dir, Stream::Setup)?;
                Ok(*failure.borrow_mut().insert(exit) == Exit::Code(0))
            }
        });
        let is_ready = self.checkout.show(&Version::of(commit), purpose, as_setup(&setup))?;
        Ok(failure.into_inner().filter(|_| !is_ready))
    }

    /// For a hook, which itself says what it lacks if `setup` fails.
    pub fn checkout_of(mut self, commit: &str) -> Result<Git> {
        self.show(commit, Use::Once)?;
        self.checkout.git()
    }

    /// The check that decides. If it passes, this gives the files that it has changed.
    pub fn judge(
        &mut self,
        commit: &str,
        purpose: Use,
    ) -> Result<Result<BTreeSet<String>, CheckFailure>> {
        let began = linux::awake();
        if let Some(exit) = self.show(commit, purpose)? {
            return Ok(Err(CheckFailure::Setup(exit)));
        }
        let exit = self.commands.run(self.command()?, &self.checkout.path, Stream::Verify)?;
        if exit != Exit::Code(0) {
            return Ok(Err(CheckFailure::Check(exit)));
        }
        let rewritten = self.checkout.rewritten()?;
        self.known.note_pass(
            self.name_of(&Version::of(commit))?,
            &rewritten,
            linux::awake().since(began),
        )?;
        Ok(Ok(rewritten))
    }

    /// Later checks only take longer if this fails.
    pub fn save(&mut self) {
        if let Some(Err(why)) = self.check.is_trusted.then(|| self.checkout.save()) {
            self.log(&format!("Later checks cannot start from this one: {why:#}"));
        }
    }

    /// For a candidate that has been saved, and has not become the target after all.
    pub fn forget(&self, commit: &str) -> Result<()> {
        if self.checkout.has_saved(commit) { self.checkout.forget() } else { Ok(()) }
    }

    fn name_of(&self, Version { commit, edits }: &Version) -> Result<String> {
        let tree = self.checkout.repo().tree_of(commit)?;
        Ok(text::digest(&(tree, format!("{edits:?}"), &self.check.settings)))
    }

    pub fn known_pass(&self, version: &Version) -> Result<Option<BTreeSet<String>>> {
        Ok(self.known.pass(&self.name_of(version)?))
    }

    /// For a commit of the target, which later checks then start from.
    pub fn try_target(&mut self, commit: &str) -> Result<Trial> {
        let version = Version::of(commit);
        let is_warm = !self.check.is_trusted || self.checkout.is_warm_for(commit);
        if is_warm && self.known_pass(&version)?.is_some() {
            return Ok(Trial::Passed);
        }
        let trial = self.run_trial("the target alone", &version, Use::ToSave)?;
        if !matches!(trial, Trial::Unanswered(_)) {
            self.save();
        }
        Ok(trial)
    }

    /// `what` names the version in the log.
    pub fn try_version(&mut self, what: &str, version: &Version) -> Result<Trial> {
        match self.known_pass(version)? {
            Some(_) => Ok(Trial::Passed),
            None => self.run_trial(what, version, Use::Once),
        }
    }

    /// The files that `setup` and the check change on this commit, when they start from nothing.
    pub fn rewritten_on(&mut self, commit: &str) -> Result<BTreeSet<String>> {
        self.run_trial("the base, from nothing", &Version::of(commit), Use::Afresh)?;
        self.checkout.rewritten()
    }

    /// As [`Checker::try_version`]. Straight after a check of the same commit, it keeps that one's build.
    pub fn try_edit(&mut self, what: &str, version: &Version) -> Result<Trial> {
        if self.checkout.edit(version).is_err() {
            return self.try_version(what, version);
        }
        self.log(&format!("\n=== The check on {what}"));
        self.attempt(self.command()?, &self.checkout.path)
    }

    fn run_trial(&mut self, what: &str, version: &Version, purpose: Use) -> Result<Trial> {
        self.log(&format!("\n=== The check on {what}"));
        let began = linux::awake();
        let this = Attempts { commands: &self.commands, known: &self.known };
        let setup = self
            .check
            .setup
            .as_ref()
            .map(|argv| |dir: &Path| Ok(matches!(this.run(argv, dir)?, Trial::Passed)));
        if !self.checkout.show(version, purpose, as_setup(&setup))? {
            return Ok(Trial::Unanswered("`setup` fails".into()));
        }
        let trial = self.attempt(self.command()?, &self.checkout.path)?;
        let Trial::Passed = trial else { return Ok(trial) };
        let rewritten = self.checkout.rewritten()?;
        self.known.note_pass(self.name_of(version)?, &rewritten, linux::awake().since(began))?;
        Ok(trial)
    }

    fn attempt(&self, argv: &Argv, dir: &Path) -> Result<Trial> {
        Attempts { commands: &self.commands, known: &self.known }.run(argv, dir)
    }

    fn log(&self, text: &str) {
        Attempts { commands: &self.commands, known: &self.known }.log(text);
    }
}

fn as_setup<F: Fn(&Path) -> Result<bool>>(setup: &Option<F>) -> Setup<'_> {
    setup.as_ref().map(|setup| setup as _)
}

/// Runs the commands of trials. One that hangs must not cost the run its success.
struct Attempts<'a> {
    commands: &'a Commands<'a>,
    known: &'a Known,
}

impl Attempts<'_> {
    fn run(&self, argv: &Argv, dir: &Path) -> Result<Trial> {
        let limit = self.time_limit()?;
        if limit.is_zero() {
            return Ok(Trial::Unanswered("max_runtime leaves no time for the check".into()));
        }
        let (exit, output) = self.commands.capture(argv, dir, limit)?;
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
        let Commands { home, plan } = self.commands;
        let limits = &plan.limits;
        let started = home
            .run_dir(plan.lease.run)
            .ledger()?
            .map_or(linux::awake(), |ledger| ledger.state.started);
        let left = limits.max_runtime.0.map(|most| {
            (started + most.0).since(linux::awake()).saturating_sub(RESERVE + limits.kill_grace.0)
        });
        let quiet = limits.stall_after.0.map(|most| most.0.mul_f32(0.8));
        Ok([left, quiet]
            .into_iter()
            .flatten()
            .fold(self.known.longest() * SLOWER + SLACK, Duration::min))
    }

    fn log(&self, text: &str) {
        let log =
            self.commands.home.run_dir(self.commands.plan.lease.run).open_log(Stream::Evidence);
        _ = log.and_then(|mut log| writeln!(log, "{text}"));
    }
}
