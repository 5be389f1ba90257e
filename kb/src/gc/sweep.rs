//! Deleting files from a board's directory, once all work in them is saved.

use anyhow::{Context, Result, bail, ensure};
use kb_board::{Board, RunId, Task, TaskId, Workspace};
use kb_host::git::{self, Draft, ThrowawayCopy};
use kb_host::{Home, if_exists, linux, remove_whole, setup_mark, trash_of};
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

pub struct Sweep<'a> {
    pub home: &'a Home,
    /// Users' directories and mounts that lie inside the board's.
    protected: Vec<PathBuf>,
    /// The delegated tasks that have a clone. It may borrow the objects of their caller's clone.
    delegated: Vec<Task>,
    pub dry_run: bool,
}

impl<'a> Sweep<'a> {
    pub fn new(home: &'a Home, board: &mut Board, dry_run: bool) -> Result<Self> {
        let config = home.config()?;
        let profiles = config.profiles.values().chain([&config.defaults]);
        let mut workspaces = board.read(|tx| tx.named_workspaces())?;
        workspaces.extend(profiles.filter_map(|profile| profile.workspace.clone()));
        workspaces.extend(config.repos.iter().map(|repo| Workspace::Clone(repo.path.clone())));
        let named = workspaces.iter().filter_map(Workspace::path).map(PathBuf::from);
        // A link may have been made since the path was given.
        let mut protected: Vec<_> = named.map(|path| path.canonicalize().unwrap_or(path)).collect();
        protected.extend(linux::mount_points()?);
        protected.retain(|path| path.starts_with(home.path()));
        let delegated = board.read(|tx| {
            let ids = tx.delegated_with_clones()?.into_iter();
            ids.filter(|&id| home.worktree(id).exists()).map(|id| tx.outline(id)).collect()
        })?;
        Ok(Self { home, protected, delegated, dry_run })
    }

    /// The clone comes before its record, without which it could not be saved.
    pub fn workspace_of(&self, task: TaskId) -> Vec<PathBuf> {
        let scratch = self.home.scratch(task);
        let worktree = self.home.worktree(task);
        let marks = [
            setup_mark::of(&scratch),
            setup_mark::of(&worktree),
            git::record(&worktree).path().into(),
        ];
        [scratch, worktree, self.home.agent_state(task), self.home.copy(task)]
            .into_iter()
            .chain(marks)
            .collect()
    }

    /// Refuses a path that leads to, or holds, something that is not kb's.
    pub fn check(&self, paths: &[PathBuf]) -> Result<()> {
        for path in paths {
            ensure!(
                path.canonicalize().is_ok_and(|real| real == *path),
                "{} is a symbolic link, or lies behind one",
                path.display()
            );
            if let Some(inner) = self.protected.iter().find(|inner| inner.starts_with(path)) {
                bail!("{} is a mount, or is named as a workspace", inner.display());
            }
        }
        Ok(())
    }

    /// Deletes a task's files. Returns the commit that now holds what the clone had beyond its branch.
    pub fn collect(&self, task: &Task, paths: &[PathBuf]) -> Result<Option<String>> {
        let commit = self.save(task, paths, None)?;
        if self.dry_run {
            return Ok(None);
        }
        let record = git::record(&self.home.worktree(task.id)).read()?;
        paths.iter().try_for_each(|path| remove_whole(path))?;
        ThrowawayCopy::discard(&self.home.copy(task.id))?;
        if let Some(record) = record {
            record.release()?;
        }
        Ok(commit)
    }

    /// Makes sure that nothing is lost with `paths`. Returns a commit as [`Sweep::collect`] does.
    /// `held` is the task's work, if the repository is known to hold that.
    pub fn save(
        &self,
        task: &Task,
        paths: &[PathBuf],
        held: Option<&str>,
    ) -> Result<Option<String>> {
        self.check(paths)?;
        let worktree = self.home.worktree(task.id);
        self.collect_clones_of(&worktree)?;
        if !self.dry_run {
            git::convert_old_worktree(&worktree, task.id)?;
        }
        let record = git::record(&worktree).read()?;
        ensure!(
            record.is_some() || !worktree.exists(),
            "kb has no record of making {}",
            worktree.display()
        );
        if let Some(untouched) = record.and_then(|record| record.untouched)
            && held.is_some_and(|work| untouched.still_is(&worktree, work))
        {
            return Ok(None);
        }
        let draft = Draft::of(&worktree)?;
        if let Some(draft) = &draft {
            if let Some(why) = draft.left_out() {
                bail!("part of its workspace cannot be saved: {why}");
            }
            if let Some(inner) = draft.other_repository()? {
                bail!(
                    "its workspace holds another repository, {}, which a commit cannot save",
                    inner.display()
                );
            }
        }
        if self.dry_run {
            return Ok(None);
        }
        let known = task.work.as_ref().map(|work| &*work.commit);
        Ok(draft.map(|draft| draft.salvage(task.id, known)).transpose()?.flatten())
    }

    /// They would be of no use without `worktree`. Their work goes into it, and is then saved with it.
    fn collect_clones_of(&self, worktree: &Path) -> Result<()> {
        for child in self.delegated.iter().filter(|child| child.repo() == Some(worktree)) {
            let borrows = || format!("task {} works in a clone of its clone", child.id);
            ensure!(child.status.is_final(), borrows());
            self.collect(child, &existing(self.workspace_of(child.id))).with_context(borrows)?;
        }
        Ok(())
    }
}

/// The ids of the tasks that have a workspace, or a part of one.
pub fn workspace_owners(home: &Home) -> Result<BTreeSet<TaskId>> {
    let any = TaskId(0);
    let mut tasks = BTreeSet::new();
    for example in [home.scratch(any), home.worktree(any), home.agent_state(any), home.copy(any)] {
        tasks.extend(numbers_beside(&example)?.into_iter().map(TaskId));
    }
    Ok(tasks)
}

/// The ids of the tasks that have any file in the board's directory.
pub fn owners(home: &Home, board: &mut Board) -> Result<BTreeSet<TaskId>> {
    let mut tasks = workspace_owners(home)?;
    tasks.extend(numbers_beside(&home.attachments(TaskId(0)))?.into_iter().map(TaskId));
    for id in numbers_beside(home.run_dir(RunId(0)).path())? {
        tasks.extend(board.read(|tx| tx.task_of(RunId(id)))?);
    }
    Ok(tasks)
}

/// The first number in each name of the folder that `example` would be in.
fn numbers_beside(example: &Path) -> Result<Vec<i64>> {
    let mut numbers = Vec::new();
    for entry in if_exists(fs::read_dir(example.parent().unwrap_or(example)))?.into_iter().flatten()
    {
        let name = entry?.file_name().to_string_lossy().into_owned();
        numbers.extend(name.split(['-', '.']).find_map(|part| part.parse::<i64>().ok()));
    }
    Ok(numbers)
}

/// Those that are there, and what a deletion that was cut off has left of any.
pub fn existing(paths: Vec<PathBuf>) -> Vec<PathBuf> {
    let all = paths.into_iter().flat_map(|path| [trash_of(&path), path]);
    all.filter(|path| path.symlink_metadata().is_ok()).collect()
}
