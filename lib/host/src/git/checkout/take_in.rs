//! Giving a workspace what it must have before a worker starts: its parents'
//! work, what a person has put on its branch, and a target that sent it back.

use super::Checkout;
use super::incoming::{Incoming, Source};
use crate::git::keep::Keep;
use crate::git::{Branch, Draft, Git, Record, submodules};
use anyhow::{Context, Result, ensure};
use kb_git::command::complaint;

/// The work of two parents conflicts.
#[derive(Debug)]
pub struct Conflict(String);

impl std::fmt::Display for Conflict {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Conflict {}

/// What a workspace is to hold.
struct Target {
    head: String,
    /// The commit of its files, committed or not.
    files: String,
}

impl Checkout {
    fn message(&self, incoming: &Incoming) -> String {
        format!("Merge {} into {}", incoming.name, self.branch)
    }

    /// The base, if the task names one, merged with its parents' work. A parent that
    /// conflicts is left out, and the first such conflict is returned too.
    pub(in crate::git) fn first_commit(&self, repo: &Git) -> Result<(String, Option<Conflict>)> {
        let mut first_conflict = None;
        let mut start = self.base.as_deref().map(|base| repo.base(Some(base))).transpose()?;
        for parent in self.parents_work(repo, &|_| false)? {
            if let Source::LandedParent(tip) = &parent.source
                && start.as_ref().map_or(Ok(true), |start| repo.contains(tip, start))?
            {
                start = Some(tip.clone());
                continue;
            }
            let ours = start.get_or_insert(parent.commit.clone());
            let merge = repo.merge(ours, &parent.commit, &self.message(&parent))?;
            if merge.conflicts.is_empty() {
                *ours = merge.commit;
            } else {
                first_conflict.get_or_insert(conflict(&parent, &merge.conflicts));
            }
        }
        let start = start.map_or_else(|| repo.base(self.queued_on.as_deref()), Ok)?;
        Ok((start, first_conflict))
    }

    pub(super) fn take_in(&self, repo: &Git, known: &mut Record) -> Result<()> {
        let own = known.git(&self.path);
        let branch = Branch { repo, task: self.task, name: &self.branch };
        let persons_tip = branch.persons_tip();
        let merging = own.commit("MERGE_HEAD");
        let has = |commit: &str| {
            ["HEAD"]
                .into_iter()
                .chain(merging.as_deref())
                .any(|head| own.contains(head, commit).unwrap_or(false))
        };
        let mut incoming = self.parents_work(repo, &has)?;
        incoming.extend(self.own_target(repo, &has)?);
        if let Some(commit) = persons_tip.clone() {
            incoming
                .insert(0, Incoming { name: self.branch.clone(), commit, source: Source::Person });
        }
        // A parent may have been unlinked since its merge was given up. A merge that was
        // committed may still have its markers.
        let is_wanted =
            |commit: &String| has(commit) || incoming.iter().any(|one| one.commit == *commit);
        if merging.is_none() && known.merging.take_if(|commit| !is_wanted(commit)).is_some() {
            known.conflicts.clear();
        }
        if self.is_for_check || incoming.iter().any(|one| !has(&one.commit)) {
            self.merge_in(repo, known, &branch, incoming)?;
        }
        if let Some(tip) = persons_tip
            && own.contains("HEAD", &tip)?
        {
            Keep::Work.hold(repo, self.task, &tip)?;
            known.persons_commit = Some(tip);
        }
        Ok(())
    }

    fn merge_in(
        &self,
        repo: &Git,
        known: &mut Record,
        branch: &Branch,
        incoming: Vec<Incoming>,
    ) -> Result<()> {
        let draft = Draft::read(&self.path, known.clone())?;
        let message =
            format!("{}\n\nkb committed an unfinished attempt at task {}.", self.title, self.task);
        let saved = draft.commit(message.trim(), self.last.as_ref().map(|last| last.files()))?;
        draft.keep(Keep::Salvage, self.task, &saved)?;
        let mut target = Target { head: draft.head.clone(), files: saved };
        if let Some(last) = self.last.as_ref().filter(|_| self.is_for_check) {
            target.files = self.commit_of(repo, last, last.files())?;
            target.head.clone_from(&target.files);
        }
        // The person had all of the work before them, so their branch stands even if they rewrote it.
        if let Some(persons) = incoming.first().filter(|first| first.source == Source::Person)
            && !self.is_for_check
            && branch.was_set_to(&target.files)
            && !repo.contains(&target.files, &persons.commit)?
        {
            target = Target { head: persons.commit.clone(), files: persons.commit.clone() };
        }

        let mut conflicting = Vec::new();
        for one in incoming {
            if repo.contains(&target.files, &one.commit)? {
                continue;
            }
            if one.source != Source::Person {
                known.base = repo.merge(&known.base, &one.commit, &self.message(&one))?.commit;
                Keep::Work.hold(repo, self.task, &known.base)?;
            }
            let head = repo.merge(&target.head, &one.commit, &self.message(&one))?;
            let files = repo.merge(&target.files, &head.commit, &self.message(&one))?;
            if head.conflicts.is_empty() && files.conflicts.is_empty() {
                target = Target { head: head.commit, files: files.commit };
            } else {
                conflicting.push(one);
            }
        }

        // Git holds one unfinished merge at a time, so any others are committed with their markers.
        let last_conflict = conflicting.pop();
        for one in conflicting {
            let merge = repo.merge(&target.files, &one.commit, &self.message(&one))?;
            known.conflicts.extend(merge.conflicts);
            target.files = merge.commit;
        }
        if last_conflict.is_some() {
            target.head.clone_from(&target.files);
        }
        self.move_to(repo, &draft, &target)?;
        last_conflict.map_or(Ok(()), |one| self.begin_merge(known, &one))
    }

    /// Changes only files that `draft` has saved.
    fn move_to(&self, repo: &Git, draft: &Draft, target: &Target) -> Result<()> {
        let own = draft.record.git(&self.path);
        let (staging, _) = draft.files.staging.as_ref().context("the workspace is gone")?;
        Keep::Work.hold(repo, self.task, &target.head)?;
        staging.run(["read-tree", "-m", "-u", draft.tree(), &target.files])?;
        submodules::follow(&own, draft.tree())?;
        self.put_on_branch(&own, &target.files)?;
        submodules::check_out(repo, &own)?;
        self.put_on_branch(&own, &target.head)
    }

    fn begin_merge(&self, known: &mut Record, one: &Incoming) -> Result<()> {
        let own =
            known.git(&self.path).with(["rerere.enabled=false", "merge.verifySignatures=false"]);
        own.run(["update-index", "-q", "--refresh"])?;
        let flags = ["--no-commit", "--no-ff", "--no-autostash", "--allow-unrelated-histories"];
        let mut merge = own.committing()?.command(["merge", "--quiet", "-m", &self.message(one)]);
        let output = merge.args(flags).arg(&one.commit).output()?;
        ensure!(
            own.commit("MERGE_HEAD").is_some(),
            "cannot merge {}: {}",
            one.name,
            complaint(&output)
        );
        let unmerged = own.paths(["diff-files", "--name-only", "--diff-filter=U", "-z"])?;
        known.conflicts.extend(unmerged.iter().map(|path| path.to_string_lossy().into_owned()));
        known.conflicts.sort();
        known.conflicts.dedup();
        known.merging = Some(one.commit.clone());
        Ok(())
    }
}

fn conflict(one: &Incoming, files: &[String]) -> Conflict {
    let files: std::collections::BTreeSet<_> =
        files.iter().map(|file| file.escape_debug().to_string()).collect();
    let count = files.len();
    let listed = Vec::from_iter(files).join(", ");
    let listed = kb_board::text::head(&listed, 600);
    Conflict(format!("merging {} gives a conflict in {count} file(s): {listed}", one.name))
}
