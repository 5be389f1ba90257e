//! Running the check on one version of a project after another, in the run's warm checkout.

use super::known::Known;
use super::trials::{Failure, Trial, Trials};
use crate::commands::Commands;
use anyhow::{Context, Result};
use kb_board::time::Awake;
use kb_board::{Argv, CheckFailure, Exit, failing, lacks, text};
use kb_evidence::Version;
use kb_host::git::{Git, Setup, Standing, Use, WarmCheckout};
use kb_host::launch::Part;
use kb_host::plan::{Check, Plan};
use kb_host::{Home, linux};
use std::cell::RefCell;
use std::collections::BTreeSet;
use std::io;
use std::path::Path;
use std::time::Duration;

pub struct Checker<'a> {
    trials: Trials<'a>,
    check: &'a Check,
    checkout: WarmCheckout,
}

impl<'a> Checker<'a> {
    pub fn new(home: &'a Home, plan: &'a Plan) -> Result<Self> {
        let check = plan.check.as_ref().context("the run's plan has no check")?;
        let checkout = check.checkouts.take(home, plan.lease.run)?;
        let trials = Trials {
            commands: Commands { home, plan, part: Part::Check },
            known: Known::of(home, check),
            deadline: None,
            last_failure: RefCell::default(),
        };
        Ok(Self { trials, check, checkout })
    }

    pub fn home(&self) -> &'a Home {
        self.trials.commands.home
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
                let exit = self.trials.commands.run(argv, dir, io::stdout())?;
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
        let exit = self.trials.commands.run(self.command()?, &self.checkout.path, io::stderr())?;
        match exit {
            Exit::Code(0) => self.note_pass(&Version::of(commit), began).map(Ok),
            Exit::Code(_) if self.doubts_failure() => self.judge(commit, Use::Afresh),
            exit => Ok(Err(CheckFailure::Check(exit))),
        }
    }

    /// Later checks only take longer if this fails.
    pub fn save(&mut self, standing: Standing) {
        if let Some(Err(why)) = self.check.is_trusted.then(|| self.checkout.save(standing)) {
            self.trials.log(&format!("Later checks cannot start from this one: {why:#}"));
        }
    }

    /// The run's candidate has become the target.
    pub fn note_landing(&self) -> Result<()> {
        self.checkout.confirm()
    }

    /// Some checks cannot run twice in one folder, as one that begins with `mkdir build`. So until a
    /// check has passed on warm files, its failure there counts only if it fails from nothing too.
    fn doubts_failure(&self) -> bool {
        self.checkout.has_earlier_build() && !self.trials.known.passes_warm(&self.check.settings)
    }

    fn note_pass(&self, version: &Version, began: Awake) -> Result<BTreeSet<String>> {
        let rewritten = self.checkout.rewritten()?;
        let warm = self.checkout.has_earlier_build().then_some(&*self.check.settings);
        self.trials.known.note_pass(
            self.name_of(version)?,
            &rewritten,
            linux::awake().since(began),
            warm,
        )?;
        Ok(rewritten)
    }

    fn name_of(&self, Version { commit, edits }: &Version) -> Result<String> {
        let tree = self.checkout.repo().tree_of(commit)?;
        Ok(text::digest(&(tree, format!("{edits:?}"), &self.check.settings)))
    }

    pub fn known_pass(&self, version: &Version) -> Result<Option<BTreeSet<String>>> {
        Ok(self.trials.known.pass(&self.name_of(version)?))
    }

    /// For a commit of the target. Later checks start from it unless the copy that they have will do.
    /// That copy is best left old: tasks that began before a newer one would lack its files, and start from nothing.
    pub fn try_target(&mut self, commit: &str) -> Result<Trial> {
        let version = Version::of(commit);
        if !self.check.is_trusted || self.checkout.is_warm_for(commit) {
            return self.try_version("the target alone", &version);
        }
        let part = if self.check.is_from_person { Part::Target } else { Part::Check };
        self.save_trial(part, |checker| {
            checker.run_trial("the target alone", &version, Use::ToSave)
        })
    }

    /// Runs what a person has given on a commit of the target, from nothing, so that it fetches all that it needs.
    pub fn survey(&mut self, commit: &str, longest: Duration) -> Result<Trial> {
        let version = Version::of(commit);
        self.trials.deadline = Some(linux::awake() + longest);
        let trial = self.save_trial(Part::Target, |checker| {
            if checker.check.command.is_some() && checker.check.is_from_person {
                return checker.run_trial("the target alone", &version, Use::Afresh);
            }
            checker.trials.log("\n=== `setup` on the target alone");
            checker.show_for_trial(&version, Use::Afresh)
        });
        self.trials.deadline = None;
        trial
    }

    /// Later checks start from what a trial of the target leaves, if it gets an answer.
    fn save_trial(
        &mut self,
        part: Part,
        run: impl FnOnce(&mut Self) -> Result<Trial>,
    ) -> Result<Trial> {
        self.trials.commands.part = part;
        let trial = run(self);
        self.trials.commands.part = Part::Check;
        if matches!(trial, Ok(Trial::Passed | Trial::Failed(_))) {
            self.save(Standing::Target);
        }
        trial
    }

    /// Why the latest trial never got to the tests, if it did not.
    pub fn obstacle(&self) -> Option<String> {
        let Failure { command, output } = self.trials.last_failure.take()?;
        let is_setup = Some(&command) == self.check.setup.as_ref();
        let what = if is_setup { "`setup`".into() } else { format!("`{command}`") };
        if let Some(program) = lacks::missing_program(&output) {
            return Some(format!("{what} needs the program {program}, which is not on PATH"));
        }
        let said = failing::in_setup(&output).unwrap_or("it prints nothing".into());
        is_setup.then(|| format!("`setup` fails: {said}"))
    }

    pub fn may_fetch_otherwise(&self, earlier: &str, later: &str) -> Result<bool> {
        self.checkout.may_fetch_otherwise(earlier, later)
    }

    pub fn time_left(&self) -> Result<Option<Duration>> {
        self.trials.time_left()
    }

    /// Other runs may have its checkout while this one's worker is busy.
    pub fn give_back(self) -> Result<()> {
        self.checkout.give_back()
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
        let can_repeat = self.trials.known.passes_warm(&self.check.settings);
        if !can_repeat || self.checkout.edit(version).is_err() {
            return self.try_version(what, version);
        }
        self.trials.log(&format!("\n=== The check on {what}"));
        self.trials.run(self.command()?, &self.checkout.path)
    }

    /// It passes if `setup` does.
    fn show_for_trial(&mut self, version: &Version, purpose: Use) -> Result<Trial> {
        let setup = self
            .check
            .setup
            .as_ref()
            .map(|argv| |dir: &Path| Ok(matches!(self.trials.run(argv, dir)?, Trial::Passed)));
        let is_ready = self.checkout.show(version, purpose, as_setup(&setup))?;
        Ok(if is_ready { Trial::Passed } else { Trial::Unanswered("`setup` fails".into()) })
    }

    fn run_trial(&mut self, what: &str, version: &Version, purpose: Use) -> Result<Trial> {
        self.trials.log(&format!("\n=== The check on {what}"));
        let began = linux::awake();
        if let failure @ Trial::Unanswered(_) = self.show_for_trial(version, purpose)? {
            return Ok(failure);
        }
        let trial = self.trials.run(self.command()?, &self.checkout.path)?;
        match trial {
            Trial::Passed => self.note_pass(version, began).map(|_| trial),
            Trial::Failed(_) if self.doubts_failure() => {
                self.run_trial(&format!("{what}, from nothing"), version, Use::Afresh)
            }
            _ => Ok(trial),
        }
    }
}

fn as_setup<F: Fn(&Path) -> Result<bool>>(setup: &Option<F>) -> Setup<'_> {
    setup.as_ref().map(|setup| setup as _)
}
