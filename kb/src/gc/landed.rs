//! `kb gc --landed`: a task that has landed needs nothing but its commit on the target.
//!
//! Its workspace and its branch go. So do kb's refs, once the commits that only they hold are in a
//! bundle on the board. Tasks are taken many at a time, with one sync and one change of refs for all.

use super::sweep::{self, Sweep};
use super::{Collected, keep_because};
use crate::context::Context;
use crate::list;
use anyhow::{Result, ensure};
use kb_board::rules::archive;
use kb_board::store::TaskFilter;
use kb_board::{Board, Run, Status, Task, TaskId, bounds};
use kb_host::git::{self, LandedTask, Spent, ThrowawayCopy, Traces};
use kb_host::{Trash, linux};
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

/// Each task of a batch has a lock file open.
const BATCH: usize = 100;

pub struct Collector<'a> {
    pub cx: &'a Context,
    pub sweep: &'a Sweep<'a>,
    /// Whether it is time for a task that has landed.
    pub is_due: &'a dyn Fn(&Task) -> bool,
}

/// A task whose workspace is gone, or about to go.
struct Freed {
    task: Task,
    collected: Collected,
    /// The refs that its clone needed.
    borrowed: Vec<String>,
    spent: Spent,
}

impl Collector<'_> {
    /// Returns the bytes freed.
    pub fn run(&self, board: &mut Board) -> Result<u64> {
        let mut bytes = 0;
        for ((_, repo), tasks) in self.choose(board)? {
            for batch in tasks.chunks(BATCH) {
                bytes += self.take(board, &repo, batch)?;
            }
        }
        Ok(bytes)
    }

    fn is_wanted(&self, task: &Task) -> bool {
        task.status.is_final() && task.landed.is_some() && (self.is_due)(task)
    }

    fn files_of(&self, task: TaskId) -> Vec<PathBuf> {
        sweep::existing(self.sweep.workspace_of(task))
    }

    /// The tasks that have anything left, by repository. Delegated ones come first, since
    /// their repository may be their caller's clone.
    fn choose(&self, board: &mut Board) -> Result<BTreeMap<(bool, PathBuf), Vec<TaskId>>> {
        let with_files = sweep::workspace_owners(&self.cx.home)?;
        let (mut chosen, mut traces) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::new());
        let statuses = vec![Status::Done, Status::Cancelled];
        let finished = TaskFilter { statuses, with_archived: true, ..TaskFilter::outlines() };
        list::pages(board, &finished, |tasks| {
            for task in tasks.iter().filter(|task| self.is_wanted(task)) {
                let Some(work) = &task.work else { continue };
                let in_repo = (traces.entry(work.repo.clone()))
                    .or_insert_with(|| Traces::in_repository(&work.repo).ok());
                if with_files.contains(&task.id)
                    || in_repo.as_ref().is_some_and(|own| own.has_any_of(task.id, &work.branch))
                {
                    chosen.entry((!task.delegated, work.repo.clone())).or_default().push(task.id);
                }
            }
            Ok(())
        })?;
        Ok(chosen)
    }

    fn take(&self, board: &mut Board, repo: &Path, batch: &[TaskId]) -> Result<u64> {
        let home = &self.cx.home;
        let _locks: Vec<_> =
            batch.iter().map(|&id| home.lock_for_deleting(id)).collect::<Result<_>>()?;
        // One may have been reopened meanwhile, and a power cut must not bring back a task whose files are gone.
        let mut tasks: Vec<_> =
            board.read(|tx| batch.iter().map(|&id| tx.outline(id)).collect())?;
        tasks.retain(|task: &Task| self.is_wanted(task));
        board.sync()?;

        let traces = Traces::in_repository(repo).ok();
        let (mut trash, mut freed) = (Trash::default(), Vec::new());
        for task in tasks {
            let id = task.id;
            match self.free(task, traces.as_ref(), &mut trash) {
                Ok(one) => freed.push(one),
                Err(why) => keep_because(self.cx, id, why)?,
            }
        }
        let (emptied, tidied) = std::thread::scope(|scope| {
            let emptying = scope.spawn(|| trash.empty());
            let tidied = traces.map_or(Ok(()), |traces| self.tidy(board, &traces, &mut freed));
            (emptying.join().expect("deleting does not panic"), tidied)
        });
        if let Err(why) = tidied {
            for one in &mut freed {
                one.spent = Spent::default();
                let why = anyhow::anyhow!("its branch and refs cannot be removed: {why:#}");
                keep_because(self.cx, one.task.id, why)?;
            }
        } else if !self.sweep.dry_run {
            // A record names the refs of its clone, so it stays until they are gone.
            freed.iter().try_for_each(|one| git::record(&home.worktree(one.task.id)).remove())?;
        }
        let bytes = self.report(board, freed)?;
        emptied.map(|()| bytes)
    }

    /// Saves what the task's workspace has, and puts all but its record in the trash.
    fn free(&self, task: Task, traces: Option<&Traces>, trash: &mut Trash) -> Result<Freed> {
        let paths = self.files_of(task.id);
        let work = task.landed.as_ref().map(|landed| landed.work.as_str());
        let held = work.filter(|work| traces.is_some_and(|traces| traces.holds(task.id, work)));
        let commit = self.sweep.save(&task, &paths, held)?;
        let bytes = paths.iter().map(|path| linux::disk_usage(path)).sum();
        let record = git::record(&self.cx.home.worktree(task.id));
        let borrowed = record.read()?.map(|known| known.borrowed).unwrap_or_default();
        if !self.sweep.dry_run {
            let mut others = paths.iter().filter(|path| *path != record.path());
            others.try_for_each(|path| trash.take(path))?;
            ThrowawayCopy::discard(&self.cx.home.copy(task.id))?;
        }
        let collected = Collected { paths, commit, bytes, ..Collected::default() };
        Ok(Freed { task, collected, borrowed, spent: Spent::default() })
    }

    /// Removes the tasks' branches and refs from the repository.
    fn tidy(&self, board: &mut Board, traces: &Traces, freed: &mut [Freed]) -> Result<()> {
        let in_use = InUse::find(board)?;
        let mut tasks = Vec::new();
        for Freed { task, .. } in freed.iter() {
            let branch = task.work.as_ref().map(|work| work.branch.clone()).unwrap_or_default();
            let commits = board.read(|tx| archive::commits_of(tx, task))?;
            let is_needed = in_use.has(&branch, &commits);
            let landed = task.landed.clone().unwrap_or_default();
            tasks.push(LandedTask { id: task.id, landed, branch, is_needed, commits });
        }
        let spent = traces.spent(&mut tasks)?;
        freed.iter_mut().zip(spent).for_each(|(one, spent)| one.spent = spent);
        if self.sweep.dry_run {
            return Ok(());
        }
        let losing_refs = tasks.iter().zip(&*freed).filter(|(_, one)| !one.spent.refs.is_empty());
        traces.anchor(losing_refs.map(|(task, _)| task))?;
        for (one, task) in freed.iter_mut().zip(&tasks) {
            if let Some(old) = one.task.landed.as_ref().filter(|old| **old != task.landed) {
                board.write(|tx| archive::note_rebase(tx, task.id, old, &task.landed))?;
            }
            if let Err(why) = self.store_commits(board, traces, task, &mut one.spent) {
                one.spent.refs.clear();
                one.collected
                    .kept
                    .push(format!("its refs, since the board cannot take its commits: {why:#}"));
            }
        }
        let found =
            traces.borrowed_by(freed.iter().map(|one| self.cx.home.worktree(one.task.id)))?;
        let recorded = freed.iter().flat_map(|one| &one.borrowed);
        traces.remove(freed.iter().map(|one| &one.spent), recorded.chain(&found))
    }

    fn store_commits(
        &self,
        board: &mut Board,
        traces: &Traces,
        task: &LandedTask,
        spent: &mut Spent,
    ) -> Result<()> {
        if spent.unique.is_empty() {
            return Ok(());
        }
        let host = self.cx.home.host_id()?;
        // A task that has landed again gets a new bundle, which must have all that the old one had.
        if let Some(old) = board.read(|tx| tx.blob(task.id, &Run::collected_bundle_name(&host)))? {
            traces.restore(&old, spent)?;
        }
        let bundle = traces.bundle(task, spent)?;
        ensure!(bundle.len() <= bounds::BUNDLE, "they come to over {} MiB", bounds::BUNDLE >> 20);
        Ok(board.write_one(|tx| archive::keep_commits(tx, task.id, &host, &bundle))?)
    }

    /// Returns the bytes freed.
    fn report(&self, board: &mut Board, freed: Vec<Freed>) -> Result<u64> {
        let mut all = Vec::new();
        for Freed { task, mut collected, spent, .. } in freed {
            collected.branch = spent.branch.map(|(name, _)| name);
            collected.refs = spent.refs.len();
            collected.kept.extend(spent.kept_because.map(|why| format!("its branch, since {why}")));
            all.extend((!collected.is_empty()).then_some((task.id, collected)));
        }
        if !self.sweep.dry_run && !all.is_empty() {
            board.write(|tx| {
                all.iter().try_for_each(|(id, Collected { commit, branch, .. })| {
                    archive::note_freed(tx, *id, commit.as_deref(), branch.as_deref())
                })
            })?;
        }
        for (id, collected) in &all {
            collected.print(self.cx, *id, self.sweep.dry_run)?;
        }
        Ok(all.iter().map(|(_, collected)| collected.bytes).sum())
    }
}

/// The branches and commits that open tasks start from, work on, land on or revert.
struct InUse(HashSet<String>);

impl InUse {
    fn find(board: &mut Board) -> Result<Self> {
        let statuses = Status::ALL.into_iter().filter(|status| !status.is_final()).collect();
        let mut names = HashSet::new();
        list::pages(board, &TaskFilter { statuses, ..TaskFilter::outlines() }, |tasks| {
            for task in tasks {
                let named = [&task.base, &task.branch, &task.land].into_iter().flatten();
                names.extend(named.map(|name| short_name(name).to_owned()));
                let reverse = task.landing.as_ref().and_then(|landing| landing.reverse.as_ref());
                names.extend(reverse.map(|change| change.base.clone()));
            }
            Ok(())
        })?;
        Ok(Self(names))
    }

    /// A commit may be named by the start of its id.
    fn has(&self, branch: &str, commits: &BTreeSet<String>) -> bool {
        const SHORTEST_ID: usize = 4;
        let is_named =
            |id: &String| (SHORTEST_ID..=id.len()).any(|end| self.0.contains(&id[..end]));
        self.0.contains(branch) || commits.iter().any(is_named)
    }
}

/// The branch or the commit that a revision such as `refs/heads/topic~2` counts from.
fn short_name(revision: &str) -> &str {
    let name = revision.split(['~', '^']).next().unwrap_or(revision);
    name.strip_prefix("refs/heads/").or(name.strip_prefix("heads/")).unwrap_or(name)
}
