//! A task's branch in the user's repository.

use super::Git;
use super::history::Keep;
use anyhow::{Result, bail};
use kb_board::{TaskId, Unpublished};

pub struct Branch<'a> {
    pub repo: &'a Git,
    pub task: TaskId,
    pub name: &'a str,
}

impl Branch<'_> {
    pub(super) fn full_name(&self) -> String {
        format!("refs/heads/{}", self.name)
    }

    pub fn tip(&self) -> Option<String> {
        self.repo.branch_tip(self.name)
    }

    pub(super) fn was_set_to(&self, commit: &str) -> bool {
        self.repo.commit(&Keep::Published.name(self.task, commit)).is_some()
    }

    /// Its tip, unless kb put that there.
    pub(super) fn persons_tip(&self) -> Option<String> {
        self.tip().filter(|tip| !self.was_set_to(tip))
    }

    /// Refuses a branch that is checked out, or whose name git cannot hold beside another's.
    pub(super) fn check_free(&self) -> Result<()> {
        let name = self.name;
        if let Some(place) = self.checked_out_in()? {
            bail!(
                "the branch {name} is already checked out in {place}; \
                 give the task another with `kb edit --branch`"
            );
        }
        let top = name.split('/').next().unwrap_or(name);
        let ask = ["for-each-ref", "--format=%(refname:lstrip=2)", &format!("refs/heads/{top}")];
        let is_inside = |inner: &str, outer: &str| inner.starts_with(&format!("{outer}/"));
        let others = self.repo.run(ask)?;
        match others.lines().find(|other| is_inside(name, other) || is_inside(other, name)) {
            Some(other) => bail!(
                "git cannot make the branch {name} while there is a branch named {other}; \
                 rename that one, or give the task another with `kb edit --branch`"
            ),
            None => Ok(()),
        }
    }

    fn checked_out_in(&self) -> Result<Option<String>> {
        let list = self.repo.run(["worktree", "list", "--porcelain", "-z"])?;
        let line = format!("branch {}", self.full_name());
        let entry = list.split("\0\0").find(|entry| entry.split('\0').any(|field| field == line));
        let place = entry.and_then(|entry| entry.split('\0').next()?.strip_prefix("worktree "));
        Ok(place.map(Into::into))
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
        if let Some(place) = self.checked_out_in().map_err(refused)? {
            return Err(Unpublished::Refused(format!("it is checked out in {place}")));
        }
        self.repo.keep(Keep::Published, self.task, commit).map_err(refused)?;
        let name = self.full_name();
        let old = tip.unwrap_or_default();
        let set = ["update-ref", "--no-deref", "-m", "kb: the task's work", &name, commit, &old];
        self.repo.run(set).map(drop).map_err(refused)
    }
}
