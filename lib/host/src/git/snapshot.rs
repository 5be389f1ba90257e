//! Recording all that a worker left as one commit, and making that the task's branch.

use super::keep::Keep;
use super::{
    Branch, Checkout, Draft, Git, LastAttempt, ParentWork, Record, clone, record, submodules, work,
};
use anyhow::{Context, Result};
use kb_board::{BuiltOn, Changes, Commit, Task, Unpublished, Work, text};
use kb_git::LISTED;
use kb_git::command::stdout;
use serde::{Deserialize, Serialize};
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
}

impl Snapshot {
    pub fn failed(why: impl std::fmt::Display) -> Self {
        Self { error: Some(format!("{why:#}")), ..Self::default() }
    }
}

impl Checkout {
    /// Changes nothing in the workspace, but to undo a power cut. With a `bundle`, it also packs the work for other hosts.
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
        let saved =
            Draft::read(&self.path, record.clone()).and_then(|draft| self.save(&draft, bundle));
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
        let Draft { repo, record, head, .. } = draft;
        let message =
            format!("{}\n\nkb committed what the worker of task {} left.", self.title, self.task);
        let commit = draft.commit(message.trim(), self.last.as_ref().map(|last| last.files()))?;
        let mut refs = vec![draft.keep(Keep::Work, self.task, &commit)?];
        let base = work::own_base(repo, &record.base, &commit, &self.upstream_tips(draft))?;
        if !repo.contains(&commit, &base)? {
            refs.push(Keep::Work.hold(repo, self.task, &base)?);
        }
        let mut snapshot =
            Snapshot { changes: Some(changes(draft, &base)?), ..Snapshot::default() };
        if commit != *head {
            refs.push(Keep::Salvage.hold(repo, self.task, &commit)?);
            snapshot.diffstat = Some(stdout(repo.stat(head, &commit).output()?)?);
            snapshot.commit = Some(commit.clone());
        }
        let branch_commit = repo.branch_tip(&self.branch);

        let unsent = bundle
            .and_then(|file| repo.bundle(&refs, file, kb_board::bounds::BUNDLE).err())
            .map(|why| format!("{why:#}"));
        let error = draft.left_out().or(unsent);
        let side_error = draft.keep_side_work(self.task).err().map(|why| format!("{why:#}"));
        snapshot.error = error.clone().or(side_error);
        snapshot.work = Some(Work {
            repo: self.repo.clone(),
            branch: self.branch.clone(),
            files: repo.changed_files(&base, &commit)?,
            diffstat: repo.short_stat(&base, &commit)?,
            uncommitted: commit != *head,
            left_out: draft
                .files
                .left_out
                .keys()
                .take(LISTED)
                .map(|path| path.display().to_string())
                .collect(),
            conflicts: unresolved(repo, record, &commit)?,
            built_on: self.built_on(),
            base,
            commit,
            branch_commit,
            error,
            ..Work::default()
        });
        Ok(snapshot)
    }

    fn built_on(&self) -> Vec<BuiltOn> {
        let of = |parent: &ParentWork| BuiltOn { task: parent.task, commit: parent.commit.clone() };
        self.parents.iter().filter(|parent| parent.repo == self.repo).map(of).collect()
    }

    fn upstream_tips(&self, draft: &Draft) -> Vec<String> {
        let mut tips = Vec::new();
        for name in work::upstream_refs(&draft.repo, draft.record.upstream.as_deref(), &self.branch)
        {
            tips.extend(draft.repo.commit(&name));
            // A clone may have fetched more than the repository has.
            if name.starts_with("refs/remotes/") {
                tips.extend(draft.git().run(["merge-base", &draft.head, &name]));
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

    /// Leaves a clone on its branch at `commit`, with nothing uncommitted, for the check.
    pub fn commit_leftovers(&self, commit: &str) -> Result<()> {
        let file = record(&self.path);
        let mut record = file.read()?.context("the workspace has no record")?;
        record.prepare(&self.path);
        let repo = Git::repository(&self.repo)?;
        let own = match clone::open(&self.path, &record) {
            Some(own) => own,
            None => clone::create(&repo, &self.path, self.task, &mut record, commit)?,
        };
        super::locks::clear_in_clone(&clone::git_dir(&self.path)?, &self.branch);
        self.put_on_branch(&own, commit)?;
        submodules::follow(&own, commit)?;
        file.write_synced(&Record { resumed_at: commit.into(), merging: None, ..record })
    }

    /// Sets the task's branch in the repository to the work, and notes how that went.
    pub fn publish(&self, snapshot: &mut Snapshot) -> Result<()> {
        let Some(work) = snapshot.work.as_mut().filter(|work| work.conflicts.is_empty()) else {
            return Ok(());
        };
        let repo = Git::repository(&self.repo)?;
        let branch = Branch { repo: &repo, task: self.task, name: &self.branch };
        snapshot.unpublished = branch.publish(&work.commit).err();
        work.branch_commit = branch.tip();
        Ok(())
    }
}

/// The files of a merge that the worker was to finish, and has not.
fn unresolved(repo: &Git, record: &Record, commit: &str) -> Result<Vec<String>> {
    if let Some(theirs) = &record.merging
        && !repo.contains(commit, theirs)?
    {
        return Ok(record.conflicts.clone());
    }
    let has_markers = |file: &&String| {
        let text = repo.run(["cat-file", "blob", &format!("{commit}:{file}")]).unwrap_or_default();
        ["<<<<<<< ", ">>>>>>> "]
            .iter()
            .all(|marker| text.lines().any(|line| line.starts_with(marker)))
    };
    Ok(record.conflicts.iter().filter(has_markers).cloned().collect())
}

/// What this one run did.
fn changes(draft: &Draft, base: &str) -> Result<Changes> {
    let Draft { repo, record, head, .. } = draft;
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
        branch: record.branch.clone(),
        base: base.into(),
        head: head.clone(),
        commits: commits
            .map(|(id, subject)| Commit { id: id.into(), subject: text::head(subject, 200).into() })
            .collect(),
        files: repo.changed_files(&record.resumed_at, draft.tree())?,
        diffstat: repo.short_stat(base, head)?,
    })
}
