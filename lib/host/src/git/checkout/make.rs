//! Making a workspace where there is none.

use super::footing::Footing;
use super::{Checkout, LastAttempt};
use crate::git::keep::Keep;
use crate::git::record::Place;
use crate::git::{Branch, Git, Record, clone, copied, record, submodules};
use anyhow::{Context, Result, ensure};
use kb_git::Change;
use kb_git::command::complaint;
use std::collections::BTreeSet;

impl Checkout {
    /// `earlier` is the record of a workspace that is gone.
    pub(super) fn make(&self, repo: &Git, earlier: Option<Record>) -> Result<Record> {
        let earlier = earlier.filter(|earlier| !earlier.resumed_at.is_empty());
        let branch = Branch { repo, task: self.task, name: &self.branch };
        let Place { start, base, head, files, conflicts, .. } =
            self.first_place(repo, &branch, earlier.as_ref())?;
        let last = self.last.as_ref();
        let mut known = Record {
            repo: self.repo.clone(),
            branch: self.branch.clone(),
            start,
            base,
            upstream: self.base.clone().or(self.queued_on.clone()).or_else(|| repo.current()),
            carried: last.map(|last| last.run),
            conflicts,
            is_ready: false,
            next: None,
            persons_commit: None,
            taken_in: last.and_then(|last| last.taken_in.clone()),
            copied: Vec::new(),
            confined_to: self.confinement(repo)?,
            sandbox: Default::default(),
            ..earlier.unwrap_or_default()
        };
        // The record outlasts this process, and must name only commits that do too.
        for commit in BTreeSet::from([&known.start, &known.base, &head]) {
            Keep::Work.hold(repo, self.task, commit)?;
        }
        record(&self.path).write_synced(&known)?;

        if self.is_sandboxed {
            repo.fetch_files_of(&files)?;
        }
        std::fs::create_dir_all(&self.path)?;
        known.prepare(&self.path);
        if last.is_none() {
            let _lock = repo.lock()?;
            branch.check_free()?;
        }
        clone::create(repo, &self.path, self.task, &mut known, &head)?;
        // The slow part runs outside the repository's lock, beside other tasks' checkouts.
        let own = known.git(&self.path);
        own.write_files(&files)?;
        submodules::check_out(repo, &own)?;
        if files != head {
            own.run(["reset", "--quiet"])?;
        }
        copied::copy_in(&self.path, &self.copy, &mut known)?;
        self.run_hook(&known.git_with_hooks(&self.path), &head)?;
        known.resumed_at = head;
        Ok(known)
    }

    fn first_place(&self, repo: &Git, branch: &Branch, earlier: Option<&Record>) -> Result<Place> {
        if let Some(last) = &self.last {
            let [start, base, head, files] = [&last.start, &last.base, &last.head, last.files()]
                .map(|name| self.commit_of(repo, last, name));
            let conflicts = last.conflicts.clone();
            return Ok(Place {
                head: head?,
                files: files?,
                start: start?,
                base: base?,
                conflicts,
                merging: None,
            });
        }
        let at = |start: &str, base: &str, head: &str| Place {
            start: start.into(),
            base: base.into(),
            head: head.into(),
            files: head.into(),
            ..Place::default()
        };
        if let Some(earlier) = earlier.filter(|earlier| repo.commit(&earlier.resumed_at).is_some())
        {
            let conflicts = earlier.conflicts.clone();
            return Ok(Place {
                conflicts,
                ..at(&earlier.start, &earlier.base, &earlier.resumed_at)
            });
        }
        if let Some(tip) = branch.tip() {
            return Ok(at(&tip, &tip, &tip));
        }
        let Footing { start, base, conflicts, .. } = self.first_footing(repo)?;
        // It is carried to the target's tip afterwards, like any change whose base is old.
        if let Some(Change { base, commit }) = &self.reverse {
            let lacks =
                || format!("{} lacks the change that is to be reverted", self.repo.display());
            let head =
                repo.commit_tree(&repo.tree_of(commit).with_context(lacks)?, &[base], &self.title)?;
            return Ok(at(&start, base, &head));
        }
        // Parents that conflict are taken in afterwards, which shows the worker both sides.
        let base = if conflicts.is_empty() || start == base { &base } else { &start };
        Ok(Place { conflicts, ..at(&start, base, base) })
    }

    pub(super) fn commit_of(&self, repo: &Git, last: &LastAttempt, name: &str) -> Result<String> {
        repo.commit(name).with_context(|| {
            format!(
                "the commits of run {} did not come from its host; fetch its branch {} into {}",
                last.run,
                self.branch,
                self.repo.display()
            )
        })
    }

    /// As `git clone` runs it: from no commit.
    fn run_hook(&self, own: &Git, head: &str) -> Result<()> {
        let Some(hook) = own.hook("post-checkout")? else { return Ok(()) };
        let output = own.run_hook(&hook, &[&"0".repeat(head.len()), head, "1"], "")?;
        ensure!(output.status.success(), "the post-checkout hook failed: {}", complaint(&output));
        Ok(())
    }
}
