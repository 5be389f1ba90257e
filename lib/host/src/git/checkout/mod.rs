//! Making a task's git workspace, or finding it again.
//!
//! This may be killed at any point and run again. It overwrites files only where
//! no worker has been or they are saved, and moves aside what it cannot use.

mod displaced;
mod footing;
mod found;
mod make;
mod order;
mod pushed_commits;
mod take_in;

pub use footing::ParentsConflict;
pub use order::{AncestorWork, Checkout, LastAttempt, OnTarget};

use super::power_cut::PowerCut;
use super::{Git, Record, check_branch_name, clone, locks, record};
use crate::files::private_dir;
use crate::setup_mark;
use anyhow::{Context, Result};
use found::{Found, Treatment};
use std::fs;
use std::path::PathBuf;

/// What the worker must be told of its workspace, which its brief could not know.
pub enum Surprise {
    /// What was in its place is now here.
    MovedAside(PathBuf),
    /// Ignored files had to make way for new ones, and are now here.
    Displaced(PathBuf),
    /// It is to settle these.
    Conflicts(Vec<kb_board::Conflict>),
}

impl Checkout {
    /// No other process of this task may be running.
    pub fn check_out(&self) -> Result<Vec<Surprise>> {
        let repo = Git::repository(&self.repo)?;
        check_branch_name(&self.branch)?;
        self.target.iter().for_each(|target| repo.note_held(&super::local_ref(target)));
        super::convert_old_worktree(&self.path, self.task)?;
        private_dir(self.path.parent().unwrap_or(&self.path))?;
        let recorded = record(&self.path).read()?;
        let found = self.find(recorded.as_ref());
        let earlier = match found {
            Found::NoRecord | Found::AnotherBranch => {
                recorded.iter().try_for_each(Record::release)?;
                None
            }
            _ => recorded,
        };
        let caught_up_to = match &earlier {
            Some(record) if found != Found::HalfMade => record.carried,
            _ => None,
        };
        let is_behind =
            self.last.as_ref().is_some_and(|last| !last.is_local && Some(last.run) > caught_up_to);

        self.bundles.iter().try_for_each(|bundle| repo.unbundle(bundle))?;
        let treatment = found.treatment(is_behind);
        let moved = self.clear_away(treatment)?;
        let mut known = match earlier {
            Some(earlier) if treatment == Treatment::Keep => self.reuse(&repo, earlier)?,
            earlier => self.make(&repo, earlier)?,
        };
        known.max_snapshot = self.max_snapshot;
        if treatment == Treatment::Keep && !known.copied.is_empty() {
            // `kb gc --ignored` may have taken them.
            super::copied::copy_in(&self.path, &known.copied.clone(), &mut known)?;
        }
        self.take_in(&repo, &mut known)?;
        known.resumed_at = known.git(&self.path).base(None)?;
        self.doubt_setup(&mut known)?;
        known.before_setup =
            self.before_setup(&known, treatment != Treatment::Keep && self.last.is_none())?;
        known.run = self.run;
        known.boot = Some(crate::linux::boot_id().into());
        known.is_ready = true;
        record(&self.path).write_synced(&known)?;
        let conflicts =
            (!known.conflicts.is_empty()).then_some(Surprise::Conflicts(known.conflicts));
        let displaced =
            Some(self.displaced()).filter(|folder| folder.exists()).map(Surprise::Displaced);
        Ok([conflicts, moved.map(Surprise::MovedAside), displaced].into_iter().flatten().collect())
    }

    pub(super) fn power_cut(&self, record: &Record) -> Result<Option<PowerCut<'_>>> {
        PowerCut::since(&self.path, record, self.last.as_ref().map(LastAttempt::files))
    }

    fn confinement(&self, repo: &Git) -> Result<Option<Vec<PathBuf>>> {
        self.is_sandboxed.then(|| repo.stores()).transpose()
    }

    fn find(&self, recorded: Option<&Record>) -> Found {
        match recorded {
            None => Found::NoRecord,
            Some(record) if record.repo != self.repo || record.branch != self.branch => {
                Found::AnotherBranch
            }
            Some(record) if !record.is_ready => Found::HalfMade,
            // Its `.git` can be made again beside its files.
            Some(_) if self.path.is_dir() => Found::Ready,
            Some(_) => Found::Gone,
        }
    }

    /// Returns where it has moved files to.
    fn clear_away(&self, treatment: Treatment) -> Result<Option<PathBuf>> {
        if treatment == Treatment::Keep {
            return Ok(None);
        }
        setup_mark::remove(&self.path)?;
        if treatment == Treatment::Delete {
            crate::remove_whole(&self.path)?;
        }
        if self.path.symlink_metadata().is_err() {
            return Ok(None);
        }
        let aside = self.path.with_extension(format!("kept-{}", crate::linux::now().wall.0));
        fs::rename(&self.path, &aside)?;
        eprintln!(
            "kb: {} was not this task's workspace any more; its files are in {}",
            self.path.display(),
            aside.display()
        );
        Ok(Some(aside))
    }

    /// The files stay as the last attempt left them.
    fn reuse(&self, repo: &Git, mut known: Record) -> Result<Record> {
        known.confined_to = self.confinement(repo)?;
        if let Some(cut) = self.power_cut(&known)? {
            cut.restore()?;
        }
        let head = self.last.as_ref().map_or(&known.resumed_at, |last| &last.head).clone();
        if self.refresh_clone(repo, &mut known, &head).is_err() {
            let own = clone::create(repo, &self.path, self.task, &mut known, &head)?;
            self.put_on_branch(&own, &head)?;
        }
        Ok(known)
    }

    /// It fails if a worker has removed or damaged the clone's `.git`.
    fn refresh_clone(&self, repo: &Git, known: &mut Record, head: &str) -> Result<()> {
        let own = clone::open(&self.path, known).context("it is no clone of ours")?;
        locks::clear_in_clone(&clone::git_dir(&self.path)?, &self.branch);
        clone::refresh(repo, &own, self.task, known)?;
        let has_index =
            own.git_path("index")?.exists() && own.succeeds(["ls-files", "--unmerged"])?;
        match own.commit("HEAD") {
            Some(_) if has_index => Ok(()),
            own_head => self.put_on_branch(&own, own_head.as_deref().unwrap_or(head)),
        }
    }

    /// Puts HEAD on the task's branch at `commit`, and gives up any merge or rebase. No file changes.
    pub(super) fn put_on_branch(&self, own: &Git, commit: &str) -> Result<()> {
        let name = format!("refs/heads/{}", self.branch);
        own.run(["update-ref", "-m", "kb: the task's work", &name, commit])?;
        own.run(["symbolic-ref", "HEAD", &name])?;
        let git_dir = clone::git_dir(&self.path)?;
        for state in ["rebase-merge", "rebase-apply", "sequencer"] {
            git_dir.remove(state)?;
        }
        let reset = || {
            own.run(["reset", "--quiet", "HEAD", "--"]).and_then(|_| own.run(["merge", "--quit"]))
        };
        if reset().is_err() {
            // The index may be torn. It holds nothing that the commit does not.
            git_dir.remove("index")?;
            reset()?;
        }
        Ok(())
    }
}
