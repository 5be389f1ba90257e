//! Running the check on one version of a project after another, in the run's warm checkout.

use super::known::Known;
use super::trials::{Trial, Trials};
use crate::commands::Commands;
use anyhow::{Context, Result};
use kb_board::time::Awake;
use kb_board::{Argv, CheckFailure, Exit, text};
use kb_evidence::Version;
use kb_host::git::{Git, Setup, Standing, Use, WarmCheckout};
use kb_host::plan::{Check, Plan};
use kb_host::{Home, Stream, linux};
use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::Path;

pub struct Checker<'a> {
    trials: Trials<'a>,
    check: &'a Check,
    checkout: WarmCheckout,
}

impl<'a> Checker<'a> {
    pub fn new(home: &'a Home, plan: &'a Plan) -> Result<Self> {
        let check = plan.check.as_ref().context("the run's plan has no check")?;
        let checkout = check.checkouts.take(home, plan.lease.run)?;
        let trials = Trials { commands: Commands { home, plan }, known: Known::of(home, check) };
        Ok(Self { trials, check, checkout })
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
                let exit = self.trials.commands.run(argv, dir, Stream::Setup)?;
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
        let exit =
            self.trials.commands.run(self.command()?, &self.checkout.path, Stream::Verify)?;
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
        let trial = self.run_trial("the target alone", &version, Use::ToSave)?;
        if !matches!(trial, Trial::Unanswered(_)) {
            self.save(Standing::Target);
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
        let can_repeat = self.trials.known.passes_warm(&self.check.settings);
        if !can_repeat || self.checkout.edit(version).is_err() {
            return self.try_version(what, version);
        }
        self.trials.log(&format!("\n=== The check on {what}"));
        self.trials.run(self.command()?, &self.checkout.path)
    }

    fn run_trial(&mut self, what: &str, version: &Version, purpose: Use) -> Result<Trial> {
        self.trials.log(&format!("\n=== The check on {what}"));
        let began = linux::awake();
        let setup = self
            .check
            .setup
            .as_ref()
            .map(|argv| |dir: &Path| Ok(matches!(self.trials.run(argv, dir)?, Trial::Passed)));
        if !self.checkout.show(version, purpose, as_setup(&setup))? {
            return Ok(Trial::Unanswered("`setup` fails".into()));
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
