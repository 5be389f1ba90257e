//! Giving a workspace what it must have before a worker starts: what a person has put on its
//! branch, its parents' work, and a target that sent it back.
//!
//! Each is computed in the repository, and the workspace is then made to hold the result.

use super::Checkout;
use crate::git::keep::Keep;
use crate::git::record::Place;
use crate::git::{Branch, Draft, Git, Record, clone, record, submodules, work};
use anyhow::{Context, Result, bail};
use kb_board::{Change, Conflict};
use kb_git::Merge;

impl Place {
    /// Makes `merge` its one commit, with any conflicts that `incoming` has brought.
    fn take(&mut self, merge: Merge, incoming: &str) {
        if !merge.conflicts.is_empty() {
            self.conflicts.extend(merge.conflicts);
            self.merging = Some((incoming.into(), merge.unmerged));
        }
        self.head.clone_from(&merge.commit);
        self.files = merge.commit;
    }

    /// What is uncommitted stays so, unless there is a conflict.
    pub(super) fn bring_in(
        &mut self,
        incoming: &str,
        combine: impl Fn(&str) -> Result<Merge>,
    ) -> Result<()> {
        let files = combine(&self.files)?;
        let is_dirty = self.head != self.files && files.conflicts.is_empty();
        let head = is_dirty.then(|| combine(&self.head)).transpose()?;
        self.take(files, incoming);
        if let Some(head) = head.filter(|head| head.conflicts.is_empty()) {
            self.head = head.commit;
        }
        Ok(())
    }
}

impl Checkout {
    pub(super) fn take_in(&self, repo: &Git, known: &mut Record) -> Result<()> {
        if let Some(place) = known.next.clone() {
            let (draft, _) = self.as_it_is(known)?;
            self.move_to(repo, known, &draft, place)?;
        }
        known.computed_from = None;
        let branch = Branch { repo, task: self.task, name: &self.branch };
        // What a person added before it landed is needed even if they have deleted the branch since.
        let landed = self.earlier.as_ref().and_then(|earlier| repo.commit(&earlier.work));
        let persons_tip = branch.persons_tip().or(landed.filter(|work| !branch.was_set_to(work)));
        let own = known.git(&self.path);
        let has = |tip: &&String| own.contains("HEAD", tip).unwrap_or(false);
        if let Some(tip) = persons_tip.as_ref().filter(has) {
            Keep::Work.hold(repo, self.task, tip)?;
            known.persons_commit = Some(tip.clone());
        }
        if self.is_for_check || (persons_tip.is_some() && persons_tip != known.persons_commit) {
            self.take_in_own_work(repo, known, &branch, persons_tip)?;
        }
        self.take_in_pushed_commits(repo, known)?;
        self.restack(repo, known)
    }

    /// Saves the workspace's files, so that they may be replaced.
    pub(super) fn as_it_is(&self, known: &Record) -> Result<(Draft, Place)> {
        let draft = Draft::read(&self.path, known.clone())?;
        let message =
            format!("{}\n\nkb committed an unfinished attempt at task {}.", self.title, self.task);
        let files = draft.commit(message.trim(), self.last.as_ref().map(|last| last.files()))?;
        draft.keep(Keep::Salvage, self.task, &files)?;
        let Record { start, base, conflicts, .. } = known.clone();
        let place =
            Place { start, base, head: draft.head.clone(), files, conflicts, merging: None };
        Ok((draft, place))
    }

    /// A check gets exactly the task's work, whatever the workspace has. Either gets a person's commits.
    fn take_in_own_work(
        &self,
        repo: &Git,
        known: &mut Record,
        branch: &Branch,
        persons_tip: Option<String>,
    ) -> Result<()> {
        let (draft, mut place) = self.as_it_is(known)?;
        if let Some(last) = self.last.as_ref().filter(|_| self.is_for_check) {
            let files = self.commit_of(repo, last, last.files())?;
            known.computed_from = Some(Change::new(&last.base, &files));
            known.taken_in.clone_from(&last.taken_in);
            let (start, base, conflicts) =
                (last.start.clone(), last.base.clone(), last.conflicts.clone());
            place = Place { start, base, head: files.clone(), files, conflicts, merging: None };
        }
        if let Some(tip) = &persons_tip
            && !repo.contains(&place.files, tip)?
        {
            if self.target.is_some() && branch.brings_anothers_work(tip, &place.files)? {
                let (name, id) = (&self.branch, self.task);
                bail!(
                    "the branch {name} now has another task's work, which must not land with this one's; \
                     to start afresh on a branch of its own, use `kb edit {id} --branch NAME` and then `kb unblock {id}`"
                );
            }
            known.computed_from = None;
            if !self.is_for_check && branch.was_set_to(&place.files) {
                // The person had all of the work before them, so their branch stands even if they rewrote it.
                place.take(Merge::clean(tip), tip);
            } else {
                let message = format!("Merge what was added to {}", self.branch);
                place.bring_in(tip, |ours| repo.merge(ours, tip, &message))?;
            }
            let upstream = self.upstream_refs(repo, known);
            (place.start, place.base) =
                work::moved_on(repo, &place.start, &place.base, tip, &upstream)?;
        }
        self.move_to(repo, known, &draft, place)?;
        known.persons_commit = persons_tip;
        Ok(())
    }

    /// Carries the task's change to the base that it should now have.
    fn restack(&self, repo: &Git, known: &mut Record) -> Result<()> {
        let (old_base, start) = self.own_ground(repo, known)?;
        let footing = self.footing(repo, Some(start))?;
        if old_base != known.base {
            known.computed_from = None;
        } else if footing.base == old_base
            || repo.tree_of(&footing.base)? == repo.tree_of(&old_base)?
        {
            if known.start != footing.start {
                Keep::Work.hold(repo, self.task, &footing.start)?;
                known.start = footing.start;
            }
            return Ok(());
        }

        let (draft, mut place) = self.as_it_is(known)?;
        if self.is_for_check {
            (place.head, place.files) = (known.resumed_at.clone(), known.resumed_at.clone());
        }
        // With each earlier base in its history, the commits beyond it are the task's own.
        let mut base = footing.base;
        if !repo.contains(&base, &old_base)? {
            let message = format!("The new base of task {}", self.task);
            base = repo.commit_tree(&repo.tree_of(&base)?, &[&base, &old_base], &message)?;
        }
        let message = format!("Merge its new base into {}", self.branch);
        place.bring_in(&base, |ours| {
            if ours == old_base {
                return Ok(Merge::clean(&base));
            }
            repo.carry(&Change::new(&old_base, ours), &base, &message)
        })?;
        // The task's change may hold the settlement of an earlier form of its parents' conflict.
        let open = repo.open_conflicts(&footing.conflicts, &base, &place.files, |_| Vec::new())?;
        if !open.is_empty() {
            let unmerged = Conflict::sides_of(&open, &footing.unmerged);
            place.conflicts.extend(open);
            place.merging.get_or_insert((base.clone(), unmerged));
        }
        self.move_to(repo, known, &draft, Place { start: footing.start, base, ..place })
    }

    /// Changes only files that `draft` has saved.
    pub(super) fn move_to(
        &self,
        repo: &Git,
        known: &mut Record,
        draft: &Draft,
        place: Place,
    ) -> Result<()> {
        let commits = [&place.start, &place.base, &place.head, &place.files];
        for commit in std::collections::BTreeSet::from(commits) {
            Keep::Work.hold(repo, self.task, commit)?;
        }
        if self.is_sandboxed {
            repo.fetch_files_of(&place.files)?;
        }
        // No snapshot may take half of this for the work.
        (known.next, known.run) = (Some(place.clone()), None);
        record(&self.path).write_synced(known)?;

        let own = known.git(&self.path);
        let (staging, _) = draft.files.staging.as_ref().context("the workspace is gone")?;
        self.make_way(repo, draft.tree(), &place.files)?;
        // What `setup` has written goes with this, so it must run again.
        if draft.tree() != draft.files.tree {
            crate::setup_mark::remove(&self.path)?;
        }
        staging.run(["read-tree", "-m", "-u", &draft.files.tree, &place.files])?;
        submodules::follow(&own, draft.tree())?;
        self.put_on_branch(&own, &place.files)?;
        submodules::check_out(repo, &own)?;
        self.put_on_branch(&own, &place.head)?;
        // The markers are committed, so that they stay whatever is done to git. The rest is for a worker's habits.
        if let Some((incoming, unmerged)) = &place.merging {
            own.feed(["update-index", "-z", "--index-info"], unmerged)?;
            let git_dir = clone::git_dir(&self.path)?;
            git_dir.write("MERGE_MSG", format!("Settle the conflicts of {}\n", self.branch))?;
            git_dir.write("MERGE_HEAD", format!("{incoming}\n"))?;
        }
        known.next = None;
        (known.start, known.base, known.resumed_at) = (place.start, place.base, place.head);
        known.conflicts.clear();
        for conflict in place.conflicts {
            if !known.conflicts.contains(&conflict) {
                known.conflicts.push(conflict);
            }
        }
        Ok(())
    }
}
