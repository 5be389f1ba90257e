//! A task's branch in the user's repository.

use super::Git;
use super::keep::Keep;
use anyhow::{Result, bail};
use kb_board::{TaskId, Unpublished};

pub struct Branch<'a> {
    pub repo: &'a Git,
    pub task: TaskId,
    pub name: &'a str,
}

impl Branch<'_> {
    fn full_name(&self) -> String {
        format!("refs/heads/{}", self.name)
    }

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

    /// The first entry of the reflog of a branch that kb makes, by which kb knows that it may remove it.
    fn maker_mark(&self) -> String {
        format!("kb: a new branch for task {}", self.task)
    }

    /// Moves it from `old`, or makes it. `why` goes in its reflog.
    fn set(&self, commit: &str, old: Option<&str>, why: &str) -> Result<()> {
        let why = if old.is_some() { why.into() } else { self.maker_mark() };
        crate::git::moving::move_branch(self.repo, self.name, old, commit, &why)
    }

    /// Its tip, if kb made it, it has nothing beyond what has landed, and the target still has that.
    pub fn spent_tip(&self, landed: &kb_board::Landed) -> Result<Option<String>> {
        let (Some(tip), Some(target)) =
            (self.tip(), crate::git::target::known_tip(self.repo, &landed.target))
        else {
            return Ok(None);
        };
        let has = |outer: &str, inner: &str| self.repo.contains(outer, inner).unwrap_or(false);
        let reflog = self.repo.run([
            "log",
            "--walk-reflogs",
            "--no-show-signature",
            "--format=%gs",
            &self.full_name(),
            "--",
        ])?;
        let is_spent = reflog.lines().last() == Some(&self.maker_mark())
            && has(&landed.work, &tip)
            && has(&target, &landed.commit);
        Ok(is_spent.then_some(tip))
    }

    /// Removes it, unless it has moved from `tip` or is checked out. Says whether it did.
    pub fn remove(&self, tip: &str) -> Result<bool> {
        let _lock = self.repo.lock()?;
        if !self.repo.checkouts_of(self.name)?.is_empty() {
            return Ok(false);
        }
        Ok(self.repo.run(["update-ref", "--no-deref", "-d", &self.full_name(), tip]).is_ok())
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

        Keep::Published.hold(self.repo, self.task, commit).map_err(refused)?;
        self.set(commit, tip.as_deref(), "kb: the task's work").map_err(refused)
    }
}
