//! The passes over forges, and the tasks that they follow.

use super::Tx;
use super::tasks::Detail;
use crate::{Passes, Result, Task, Workspace};
use std::path::{Path, PathBuf};

const FOLLOWED: &str = "INDEXED BY tasks_followed WHERE is_followed = 1";

impl Tx<'_> {
    pub fn passes(&self, repo: &Path) -> Result<Passes> {
        let repo = repo.display().to_string();
        let found = self.select("WHERE repo = ?", &[&repo])?.pop();
        Ok(found.unwrap_or(Passes { repo, ..Passes::default() }))
    }

    pub(crate) fn save_passes(&self, passes: &Passes) -> Result<()> {
        self.put(passes)
    }

    pub fn followed_repos(&self) -> Result<Vec<PathBuf>> {
        let sql = format!("SELECT DISTINCT workspace FROM tasks {FOLLOWED}");
        let places: Vec<Option<Workspace>> = self.values(&sql, &[])?;
        Ok(places.iter().flatten().filter_map(Workspace::repo).map(Into::into).collect())
    }

    /// The oldest first, without their bodies.
    pub fn followed_tasks(&self, repo: &Path) -> Result<Vec<Task>> {
        let rest = format!("{FOLLOWED} AND workspace = ? ORDER BY id");
        self.select_tasks(Detail::NoBody, &rest, &[&Workspace::Clone(repo.into())])
    }
}
