//! The checkout in which a check runs. It has one commit, and nothing else of any worker's.
//!
//! Beside it lies a copy of how it stood after a check of the target. Each use begins by making it the
//! same as that copy again, so what the target built is there and what any work's check wrote is gone.
//! It never moves, since virtualenvs and build caches hold their own paths.

mod inputs;
mod mirror;
mod pool;
mod saved;

pub use mirror::copy_folder;
pub use pool::{IdleCheckout, WarmCheckouts};

use super::disposable::Disposable;
use super::{Git, clone, record};
use crate::{JsonFile, linux, remove_at_once, remove_whole};
use anyhow::{Context, Result, ensure};
use inputs::Inputs;
use kb_board::{RunId, text};
use kb_evidence::Version;
use kb_git::{Edits, Status};
use saved::Saved;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// An older copy is likely to be so far behind that each check builds much.
const FRESH: Duration = Duration::from_secs(6 * 3600);

/// Runs `setup` in a folder, and says whether it succeeded.
pub type Setup<'a> = Option<&'a dyn Fn(&Path) -> Result<bool>>;

pub struct WarmCheckout {
    pub path: PathBuf,
    repo: Git,
    kind: WarmCheckouts,
    run: RunId,
    shown: Option<Shown>,
}

/// What the checkout has been given.
struct Shown {
    own: Git,
    commit: String,
    inputs: Inputs,
    before_setup: Status,
    after_setup: Option<Status>,
    has_earlier_build: bool,
}

/// What the commit that is saved is to the target.
pub enum Standing {
    Target,
    /// It is about to be landed.
    Candidate,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Use {
    Once,
    /// What the check leaves may be [saved](WarmCheckout::save).
    ToSave,
    /// As `ToSave`, from nothing.
    Afresh,
}

impl WarmCheckout {
    fn at(path: PathBuf, repo: Git, kind: WarmCheckouts, run: RunId) -> Self {
        Self { path, repo, kind, run, shown: None }
    }

    pub fn repo(&self) -> &Git {
        &self.repo
    }

    /// Gives it these files, and runs `setup` unless it would do the same as before. False if that fails.
    pub fn show(&mut self, version: &Version, purpose: Use, setup: Setup) -> Result<bool> {
        remove_at_once(&added_packages(&self.path))?;
        let saved = self.saved().filter(|_| purpose != Use::Afresh);
        // Whatever goes wrong with warm files, the answer that counts is the one from nothing.
        if saved
            .is_some_and(|saved| self.start_warm(saved, version, purpose, setup).unwrap_or(false))
        {
            return Ok(true);
        }
        let WarmCheckouts { branch, copy, is_sandboxed, .. } = &self.kind;
        let (repo, path) = (&self.repo, &self.path);
        let own = Disposable { repo, path, branch, copy, is_sandboxed: *is_sandboxed }
            .make(&version.commit)?;
        let commit = commit_of(&own, &version.commit, &version.edits)?;
        if commit != version.commit {
            self.move_files(&own, &version.commit, &commit)?;
        }
        self.set_up(own, commit, Inputs::default(), purpose, setup)
    }

    fn start_warm(
        &mut self,
        mut saved: Saved,
        version: &Version,
        purpose: Use,
        setup: Setup,
    ) -> Result<bool> {
        let known = record(&self.path).read()?.context("the checkout has no record")?;
        if self.path.is_dir() {
            known.prepare(&self.path);
        }
        if self.kind.is_sandboxed {
            self.repo.fetch_files_of(&version.commit)?;
        }
        saved.unchanged = mirror::restore(&self.path, &self.copy(), &saved.unchanged)?;
        self.saved_file().write(&saved)?;
        let own = known.git(&self.path);
        let commit = commit_of(&own, &version.commit, &version.edits)?;
        let differences = own.differences(&saved.commit, &commit)?;
        ensure!(saved.can_follow(&differences), "it must start from nothing");
        let is_due = saved.needs_setup_for(&differences, &self.copy());
        // Python takes a source file for unchanged if it has the same size, and is from the same second.
        let (now, second) = (linux::now().wall.0, 1000);
        if saved.has_built && saved.at.0 / second == now / second {
            std::thread::sleep(Duration::from_millis((second + 10 - now % second) as u64));
        }
        self.move_files(&own, &saved.commit, &commit)?;
        let is_ready = self.set_up(own, commit, saved.inputs, purpose, setup.filter(|_| is_due))?;
        self.shown.iter_mut().for_each(|shown| shown.has_earlier_build = saved.has_built);
        Ok(is_ready)
    }

    /// What `setup` has done to other files stays.
    fn move_files(&self, own: &Git, from: &str, to: &str) -> Result<()> {
        own.output(["update-index", "-q", "--refresh"])?;
        own.run(["read-tree", "-m", "-u", from, to])?;
        clone::replace_refs(&self.repo, own, &self.kind.branch, to)
    }

    fn set_up(
        &mut self,
        own: Git,
        commit: String,
        mut inputs: Inputs,
        purpose: Use,
        setup: Setup,
    ) -> Result<bool> {
        let before_setup = own.status()?;
        let (has_succeeded, after_setup) = match setup {
            None => (true, None),
            Some(setup) if purpose == Use::Once => (setup(&self.path)?, None),
            Some(setup) => (inputs.watch(&own, || setup(&self.path))?, Some(own.status()?)),
        };
        self.shown = Some(Shown {
            own,
            commit,
            inputs,
            before_setup,
            after_setup,
            has_earlier_build: false,
        });
        Ok(has_succeeded)
    }

    fn shown(&self) -> Result<&Shown> {
        self.shown.as_ref().context("the checkout has no commit yet")
    }

    /// Its own git, which is confined as the check is.
    pub fn git(&self) -> Result<Git> {
        Ok(self.shown()?.own.clone())
    }

    /// Edits the commit that it shows, and keeps what the last check has built from that.
    pub fn edit(&mut self, version: &Version) -> Result<()> {
        let Shown { own, commit, .. } = self.shown()?;
        ensure!(*commit == version.commit, "the checkout has another commit");
        self.move_files(own, commit, &commit_of(own, commit, &version.edits)?)
    }

    /// The files of the commit that `setup` or the check has changed.
    pub fn rewritten(&self) -> Result<BTreeSet<String>> {
        let Shown { own, before_setup, .. } = self.shown()?;
        let changed = &own.status()?.changed - &before_setup.changed;
        Ok(changed.iter().map(|path| path.to_string_lossy().into_owned()).collect())
    }

    /// Makes this the state that later checks start from.
    pub fn save(&mut self, standing: Standing) -> Result<()> {
        let Shown { own, commit, inputs, before_setup, after_setup, .. } = self.shown()?;
        let (wanted, now) = (after_setup.as_ref().unwrap_or(before_setup), own.status()?);
        let rewritten = Vec::from_iter(&now.changed - &wanted.changed);
        own.feed_paths(&["checkout-index", "--force", "-z", "--stdin"], &rewritten)?;
        for path in &now.untracked - &wanted.untracked {
            remove_whole(&self.path.join(path.components().collect::<PathBuf>()))?;
        }
        let known = self.saved().map(|saved| saved.unchanged).unwrap_or_default();
        self.saved_file().remove()?;
        let unchanged = mirror::save(&self.path, &self.copy(), &known)?;
        self.saved_file().write(&Saved {
            commit: commit.clone(),
            origin: self.origin(),
            at: linux::now().wall,
            has_built: now.has_ignored || !wanted.untracked.is_empty(),
            only_for: matches!(standing, Standing::Candidate).then_some(self.run),
            inputs: inputs.clone(),
            unchanged,
        })
    }

    /// The candidate that this run has saved is now the target.
    pub fn confirm(&self) -> Result<()> {
        self.saved()
            .map_or(Ok(()), |saved| self.saved_file().write(&Saved { only_for: None, ..saved }))
    }

    /// Whether it has started with files that an earlier check or `setup` made.
    pub fn has_earlier_build(&self) -> bool {
        self.shown.as_ref().is_some_and(|shown| shown.has_earlier_build)
    }

    /// Those of `paths` that the target's check has made, and git ignores.
    pub fn built_among(&self, mut paths: Vec<String>) -> Vec<String> {
        paths.retain(|path| self.copy().join(path).is_file());
        let saved = (!paths.is_empty()).then(|| self.saved()).flatten();
        let tracked = saved.and_then(|saved| self.repo.entries(&saved.commit).ok());
        paths.retain(|path| {
            tracked.as_ref().is_some_and(|tracked| !tracked.contains_key(Path::new(path)))
        });
        paths
    }

    /// Whether work on this commit of the target would start warm.
    pub fn is_warm_for(&self, commit: &str) -> bool {
        self.saved().is_some_and(|saved| {
            let differences = self.repo.differences(&saved.commit, commit);
            let is_fresh = saved.commit == commit || linux::now().wall.since(saved.at) < FRESH;
            is_fresh
                && differences.is_ok_and(|all| {
                    saved.can_follow(&all) && !saved.needs_setup_for(&all, &self.copy())
                })
        })
    }

    /// Whether `setup` or the check may fetch other packages at one commit than at the other.
    pub fn may_fetch_otherwise(&self, earlier: &str, later: &str) -> Result<bool> {
        let differences = self.repo.differences(earlier, later)?;
        let is_manifest =
            |path: &PathBuf| kb_ecosystems::is_read_by_installers(&path.to_string_lossy());
        Ok(differences.keys().any(is_manifest)
            || self.saved().is_some_and(|saved| saved.needs_setup_for(&differences, &self.copy())))
    }

    fn saved(&self) -> Option<Saved> {
        let saved = self.saved_file().read().ok()?.filter(|saved| saved.origin == self.origin());
        saved.filter(|saved| saved.only_for.is_none_or(|run| run == self.run))
    }

    /// The copy is not synced, so it does not outlast a restart.
    fn origin(&self) -> String {
        let sources = Vec::from_iter(self.kind.copy.iter().map(|path| self.kind.repo.join(path)));
        text::digest(&(linux::boot_id(), &self.path, crate::files::stamp(&sources)))
    }

    fn saved_file(&self) -> JsonFile<Saved> {
        JsonFile::at(self.path.with_extension("warm"))
    }

    fn copy(&self) -> PathBuf {
        self.path.with_extension("saved")
    }
}

/// Where a sandbox keeps what the commands in a checkout add to the package caches. Each version starts with none.
pub fn added_packages(checkout: &Path) -> PathBuf {
    checkout.with_extension("caches")
}

fn commit_of(own: &Git, commit: &str, edits: &Edits) -> Result<String> {
    if edits.is_empty() {
        return Ok(commit.into());
    }
    own.commit_tree(&own.edited(commit, edits)?, &[commit], "Change some files for a check")
}
