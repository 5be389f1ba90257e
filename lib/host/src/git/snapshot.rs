//! Recording all that a worker left as one commit, and making that the task's branch.

use super::keep::Keep;
use super::untouched::Untouched;
use super::{
    AncestorWork, Branch, Checkout, Draft, Git, LastAttempt, Record, clone, record, submodules,
    target, work,
};
use crate::Beneath;
use anyhow::{Context, Result};
use kb_board::time::Time;
use kb_board::{BuiltOn, Change, Changes, Commit, Objection, Task, Unpublished, Work, text};
use kb_git::LISTED;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::path::Path;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Snapshot {
    pub work: Option<Work>,
    pub changes: Option<Changes>,
    /// The commit under `refs/kb/salvage/`, if the branch does not hold everything.
    pub commit: Option<String>,
    pub diffstat: Option<String>,
    /// What went wrong, whether or not there is work.
    pub error: Option<String>,
    pub unpublished: Option<Unpublished>,
    pub objection: Option<Objection>,
    /// When kb began to read the workspace, if the work has all that was there.
    pub read_at: Option<Time>,
}

impl Snapshot {
    pub fn failed(why: impl std::fmt::Display) -> Self {
        Self { error: Some(format!("{why:#}")), ..Self::default() }
    }
}

impl Checkout {
    /// Changes no file of the workspace, but to undo a power cut. With a `bundle`, it also packs the work for other hosts.
    pub fn snapshot(&self, bundle: Option<&Path>) -> Result<Snapshot> {
        // After a checkout that failed, the workspace may be older than the task's work.
        let is_current =
            |record: &Record| record.is_ready && (self.run.is_none() || record.run == self.run);
        let Some(record) = record(&self.path).read()?.filter(is_current) else {
            return Ok(Snapshot::default());
        };
        let Some(cut) = self.power_cut(&record)? else {
            return self.read_and_save(record, bundle);
        };
        let mut emptied = cut.restore()?;
        let mut snapshot = self.read_and_save(record, bundle)?;
        if let Some(work) = &mut snapshot.work {
            emptied.extend(cut.lost_in(&work.commit)?);
            if !emptied.is_empty() {
                let names: Vec<_> = emptied.iter().map(|path| path.display()).collect();
                let names = text::listed(&names, 5);
                let why = format!("a power cut emptied {names}, so the last edits may be lost");
                snapshot.error.get_or_insert(why.clone());
                work.error.get_or_insert(why);
            }
        }
        Ok(snapshot)
    }

    fn read_and_save(&self, record: Record, bundle: Option<&Path>) -> Result<Snapshot> {
        let read_at = crate::linux::now().wall;
        let saved = Draft::read(&self.path, record.clone()).and_then(|draft| {
            let snapshot = self.save(&draft, bundle)?;
            let is_whole = snapshot.error.is_none()
                && (!self.is_for_check || draft.repo.tree_of(&record.resumed_at)? == draft.tree());
            Ok(Snapshot { read_at: is_whole.then_some(read_at), ..snapshot })
        });
        match saved {
            Err(why) if self.path.exists() => {
                let repo = Git::repository(&self.repo)?;
                let files_alone = Draft::read_with(&self.path, record, repo, None)?;
                let snapshot = self.save(&files_alone, bundle)?;
                let error = format!("its files are saved, but not its commits: {why:#}");
                Ok(Snapshot { error: Some(error), ..snapshot })
            }
            saved => saved,
        }
    }

    fn save(&self, draft: &Draft, bundle: Option<&Path>) -> Result<Snapshot> {
        let Draft { repo, record, .. } = draft;
        let message =
            format!("{}\n\nkb committed what the worker of task {} left.", self.title, self.task);
        // A check has no worker, so its work is what kb has computed, whatever `setup` or a hook has written.
        let (head, commit) = if self.is_for_check {
            (&record.resumed_at, record.resumed_at.clone())
        } else {
            let known = self.last.as_ref().map(|last| last.files());
            (&draft.head, draft.commit(message.trim(), known)?)
        };
        let mut refs = vec![draft.keep(Keep::Work, self.task, &commit)?];
        let upstream = if self.is_for_check { Vec::new() } else { self.upstream_tips(draft) };
        let (start, base) = work::moved_on(repo, &record.start, &record.base, &commit, &upstream)?;
        for ground in BTreeSet::from([&start, &base]) {
            if !repo.contains(&commit, ground)? {
                refs.push(Keep::Work.hold(repo, self.task, ground)?);
            }
        }
        let on_disk = |path: &str| {
            Beneath::top(&self.path)
                .and_then(|top| top.read(path))
                .ok()
                .flatten()
                .unwrap_or_default()
        };
        let conflicts = repo.open_conflicts(&record.conflicts, &base, &commit, on_disk)?;
        if (&base, &conflicts) != (&record.base, &record.conflicts) {
            let (start, base, conflicts) = (start.clone(), base.clone(), conflicts.clone());
            super::record(&self.path).write_synced(&Record {
                start,
                base,
                conflicts,
                ..record.clone()
            })?;
        }
        let changes = changes(draft, &base, head, &commit)?;
        let mut snapshot = Snapshot { changes: Some(changes), ..Snapshot::default() };
        if commit != *head {
            refs.push(Keep::Salvage.hold(repo, self.task, &commit)?);
            snapshot.diffstat = Some(repo.bounded_stat(head, &commit)?);
            snapshot.commit = Some(commit.clone());
        }
        let branch_commit = repo.branch_tip(&self.branch);

        let unsent = bundle
            .and_then(|file| repo.bundle(&refs, file, kb_board::bounds::BUNDLE).err())
            .map(|why| format!("{why:#}"));
        let error = draft.left_out().or(unsent);
        let side_error = draft.keep_side_work(self.task).err().map(|why| format!("{why:#}"));
        snapshot.error = error.clone().or(side_error);
        let mut work = Work {
            repo: self.repo.clone(),
            branch: self.branch.clone(),
            files: repo.changed_files(&base, &commit)?,
            diffstat: repo.short_stat(&base, &commit)?,
            lines: repo.changed_lines(&base, &commit)?,
            uncommitted: commit != *head,
            left_out: draft
                .files
                .left_out
                .keys()
                .take(LISTED)
                .map(|path| path.display().to_string())
                .collect(),
            conflicts,
            computed_from: record.computed_from.clone().filter(|_| self.is_for_check),
            start,
            taken_in: record.taken_in.clone(),
            built_on: self.built_on(),
            base,
            commit,
            branch_commit,
            error,
            ..Work::default()
        };
        // If that cannot be told, a person reviews it.
        let is_repaired = |approved: &Change| {
            work.computed_from.as_ref() != Some(approved)
                && work.conflicts.is_empty()
                && repo.is_mechanical_repair(approved, &work.change()).unwrap_or(false)
        };
        work.mechanical_repair_of = self.approved.clone().filter(is_repaired);
        match self.examine(repo, record, &mut work) {
            Ok(objection) => snapshot.objection = objection,
            Err(why) => {
                _ = work.error.get_or_insert(format!("it could not be read for flags: {why:#}"))
            }
        }
        snapshot.work = Some(work);
        Ok(snapshot)
    }

    fn built_on(&self) -> Vec<BuiltOn> {
        let of = |one: &AncestorWork| BuiltOn { task: one.task, change: one.change.clone() };
        self.ancestors.iter().filter(|one| one.repo == self.repo).map(of).collect()
    }

    pub(super) fn upstream_refs(&self, repo: &Git, record: &Record) -> Vec<String> {
        let target = self.target.as_ref();
        let on_remote = target.filter(|target| target.remote.is_some()).map(target::local_ref);
        let names =
            [record.upstream.clone(), target.map(|target| target.branch.clone()), on_remote];
        work::upstream_refs(repo, &names, &self.branch)
    }

    fn upstream_tips(&self, draft: &Draft) -> Vec<String> {
        let mut tips = self.upstream_refs(&draft.repo, &draft.record);
        for name in tips.clone() {
            // The worker may have fetched more than the repository has. Only the remote's own word counts for that.
            if let Some((remote, branch)) =
                name.strip_prefix("refs/remotes/").and_then(|rest| rest.split_once('/'))
                && draft
                    .git()
                    .commit(&name)
                    .is_some_and(|seen| !draft.repo.contains(&name, &seen).unwrap_or(false))
            {
                tips.extend(draft.repo.fetch_tip(remote, branch).ok().flatten());
            }
        }
        tips
    }

    /// For a task that a person finishes: what its workspace has now, if that is on this host.
    pub fn work_by_hand(task: &Task, path: &Path) -> Result<Option<Work>> {
        let (Some(old), true) = (&task.work, path.exists()) else { return Ok(None) };
        super::convert_old_worktree(path, task.id)?;
        let checkout = Self {
            task: task.id,
            title: task.title.clone(),
            run: Some(old.run),
            repo: old.repo.clone(),
            path: path.into(),
            branch: old.branch.clone(),
            target: task.planned_target(),
            first_base: old.first_base.clone(),
            secret_lines: old.secret_lines.clone(),
            commands: task.demands().commands().cloned().collect(),
            evidence: task.demands().evidence,
            last: Some(LastAttempt { head: old.commit.clone(), ..LastAttempt::default() }),
            ..Self::default()
        };
        let Some(new) = checkout.snapshot(None)?.work.filter(|new| new.commit != old.commit) else {
            return Ok(None);
        };
        // What is new on a clone's branch has not been taken in yet.
        let branch_commit = old.branch_commit.clone();
        Ok(Some(Work { run: old.run, branch_commit, built_on: old.built_on.clone(), ..new }))
    }

    /// Leaves a clone on its branch at the work, with nothing uncommitted, unless that is refused.
    /// `read_at` is the snapshot's. If the clone has a pre-commit hook, `passes_hook` is called with the leftovers staged.
    pub fn commit_leftovers(
        &self,
        work: &Work,
        read_at: Option<Time>,
        passes_hook: impl FnOnce() -> Result<bool>,
    ) -> Result<()> {
        let commit = &*work.commit;
        let file = record(&self.path);
        let mut record = file.read()?.context("the workspace has no record")?;
        record.prepare(&self.path);
        let repo = Git::repository(&self.repo)?;
        let own = match clone::open(&self.path, &record) {
            Some(own) => own,
            None => clone::create(&repo, &self.path, self.task, &mut record, commit)?,
        };
        super::locks::clear_in_clone(&clone::git_dir(&self.path)?, &self.branch);
        let has_hook =
            || anyhow::Ok(record.git_with_hooks(&self.path).hook("pre-commit")?.is_some());
        if work.uncommitted && has_hook()? && own.tree_of("HEAD").ok() != own.tree_of(commit).ok() {
            own.run(["read-tree", "--reset", commit])?;
            own.output(["update-index", "-q", "--refresh"])?;
            if !passes_hook()? {
                return own.run(["reset", "--quiet", "HEAD", "--"]).map(drop);
            }
        }
        self.put_on_branch(&own, commit)?;
        submodules::follow(&own, commit)?;
        let untouched = read_at.and_then(|at| Untouched::note(&self.path, commit, at));
        file.write_synced(&Record { resumed_at: commit.into(), untouched, ..record })
    }

    /// Sets the task's branch in the repository to the work, and notes how that went.
    pub fn publish(&self, snapshot: &mut Snapshot) -> Result<()> {
        let Some(work) = snapshot.work.as_mut().filter(|work| work.conflicts.is_empty()) else {
            return Ok(());
        };
        let repo = Git::repository(&self.repo)?;
        repo.note_held(&work.commit);
        let branch = Branch { repo: &repo, task: self.task, name: &self.branch };
        snapshot.unpublished = branch.publish(&work.commit).err();
        work.branch_commit = branch.tip();
        Ok(())
    }
}

/// What this one run did.
fn changes(draft: &Draft, base: &str, head: &str, work: &str) -> Result<Changes> {
    let Draft { repo, record, .. } = draft;
    let range = format!("{}..{head}", record.resumed_at);
    let most = format!("-{LISTED}");
    let log = repo.run([
        "rev-list",
        "--no-commit-header",
        "--format=%H %s",
        "--reverse",
        &most,
        &range,
        "--",
    ])?;
    let commits = log.lines().filter_map(|line| line.split_once(' '));
    Ok(Changes {
        work: None,
        summary_is_output: false,
        branch: record.branch.clone(),
        base: base.into(),
        head: head.into(),
        commits: commits
            .map(|(id, subject)| Commit { id: id.into(), subject: text::head(subject, 200).into() })
            .collect(),
        files: repo.changed_files(&record.resumed_at, work)?,
        diffstat: repo.short_stat(base, head)?,
    })
}
