//! The refs by which kb holds a task's commits in the user's repository.

use anyhow::Result;
use kb_board::TaskId;
use kb_git::Git;

kb_board::names! {
    /// Why kb holds a commit. Its ref is `refs/kb/WHY/TASK/COMMIT`: named by its
    /// own id, so that no save from any board replaces another.
    pub enum Keep {
        /// It is, or was, a task's work or the base of that.
        Work = "work",
        /// A worker left it off the task's branch.
        Salvage = "salvage",
        /// kb itself once set the task's branch to it.
        Published = "published",
        /// kb has pushed it for a pull request, or was about to.
        Pushed = "pushed",
        /// Its parents are all that a clone was shown.
        Borrowed = "borrowed",
    }
}

impl Keep {
    pub fn name(self, task: TaskId, commit: &str) -> String {
        format!("refs/kb/{self}/{task}/{commit}")
    }

    /// The reverse of [`Keep::name`].
    pub fn of(name: &str) -> Option<(Self, TaskId)> {
        let mut parts = name.strip_prefix("refs/kb/")?.split('/');
        Some((parts.next()?.parse().ok()?, TaskId(parts.next()?.parse().ok()?)))
    }

    pub fn holds(self, repo: &Git, task: TaskId, commit: &str) -> bool {
        repo.commit(&self.name(task, commit)).is_some()
    }

    /// Holds a commit against `git gc`, and returns the ref.
    pub fn hold(self, repo: &Git, task: TaskId, commit: &str) -> Result<String> {
        let name = self.name(task, commit);
        repo.keep(&name, commit)?;
        Ok(name)
    }
}
