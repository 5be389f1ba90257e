//! A task's branch in the user's repository.

use super::keep::Keep;
use super::{Git, rebases};
use anyhow::{Result, bail};
use kb_board::{TaskId, Unpublished};

/// The reflog's entry for each time that kb moves a branch to a task's work.
pub(super) const MOVE_MARK: &str = "kb: the task's work";
/// The start of [`maker_mark`].
const MAKER: &str = "kb: a new branch for task";

pub struct Branch<'a> {
    pub repo: &'a Git,
    pub task: TaskId,
    pub name: &'a str,
}

impl Branch<'_> {
    pub fn tip(&self) -> Option<String> {
        self.repo.branch_tip(self.name)
    }

    pub(super) fn was_set_to(&self, commit: &str) -> bool {
        Keep::Published.holds(self.repo, self.task, commit)
    }

    /// Its tip, unless kb put that there.
    pub(super) fn persons_tip(&self) -> Option<String> {
        self.tip().filter(|tip| !self.was_set_to(tip))
    }

    /// Whether its `tip` would bring `ours` work that kb put there for another task.
    /// What came after the branch last had ours counts even if a rebase has since renamed it.
    pub(super) fn brings_anothers_work(&self, tip: &str, ours: &str) -> Result<bool> {
        let name = format!("refs/heads/{}", self.name);
        let ask = ["log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", &name, "--"];
        let mut is_after_ours = true;
        for (commit, why) in self.repo.run(ask)?.lines().filter_map(|line| line.split_once(' ')) {
            if self.was_set_to(commit) || self.repo.contains(ours, commit)? {
                is_after_ours = false;
            } else if (why == MOVE_MARK || why.starts_with(MAKER))
                && (is_after_ours || self.repo.contains(tip, commit)?)
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Refuses a branch that is checked out, or whose name git cannot hold beside another's.
    pub(super) fn check_free(&self) -> Result<()> {
        let name = self.name;
        if let Some(place) = self.repo.checkouts_of(name)?.first() {
            let place = place.display();
            bail!(
                "the branch {name} is already checked out in {place}; \
                 give the task another with `kb edit --branch`"
            );
        }
        // Git cannot hold a branch `a/b` beside a branch `a`.
        let mut folders = name.match_indices('/').map(|(end, _)| &name[..end]);
        let outer = folders.find(|folder| self.repo.branch_tip(folder).is_some());
        let ask = ["for-each-ref", "--format=%(refname:lstrip=2)", &format!("refs/heads/{name}/")];
        let inner = self.repo.run(ask)?;
        match outer.or(inner.lines().next()) {
            Some(other) => bail!(
                "git cannot make the branch {name} while there is a branch named {other}; \
                 rename that one, or give the task another with `kb edit --branch`"
            ),
            None => Ok(()),
        }
    }

    /// Moves it from `old`, or makes it.
    fn set(&self, commit: &str, old: Option<&str>) -> Result<()> {
        let why = if old.is_some() { MOVE_MARK.into() } else { maker_mark(self.task) };
        crate::git::moving::move_branch(self.repo, self.name, old, commit, &why)
    }

    /// Sets it to `commit`, unless that would drop a person's commits or change their checkout.
    pub fn publish(&self, commit: &str) -> Result<(), Unpublished> {
        let refused = |why: anyhow::Error| Unpublished::Refused(format!("{why:#}"));
        let _lock = self.repo.lock().map_err(refused)?;
        let tip = self.tip();
        if let Some(tip) = &tip {
            if tip == commit {
                return Ok(());
            }
            if !self.was_set_to(tip) && !self.repo.contains(commit, tip).map_err(refused)? {
                return Err(Unpublished::BranchMoved);
            }
        }
        if let Some(place) = self.repo.checkouts_of(self.name).map_err(refused)?.first() {
            return Err(Unpublished::Refused(format!("it is checked out in {}", place.display())));
        }
        let common_dir = self.repo.common_dir().map_err(refused)?;
        if let Some(file) = rebases::under_way(&common_dir).map_err(refused)?.get(self.name) {
            let why = format!("it is being rebased, according to {}", file.display());
            return Err(Unpublished::Refused(why));
        }

        Keep::Published.hold(self.repo, self.task, commit).map_err(refused)?;
        self.set(commit, tip.as_deref()).map_err(refused)
    }
}

/// The first entry of the reflog of a branch that kb makes, by which kb knows that it may remove it.
pub(super) fn maker_mark(task: TaskId) -> String {
    format!("{MAKER} {task}")
}
