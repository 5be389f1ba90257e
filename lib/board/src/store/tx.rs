//! One transaction, and the ways in which the rest of the store runs SQL in it.

use super::driver::{Driver, Mode, Params, Row};
use super::value::Get;
use crate::time::{Now, Time};
use crate::{Result, RunId, TaskId};
use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// A run of an earlier release that a migration waits for.
pub struct LiveRun {
    pub run: RunId,
    pub task: TaskId,
    /// Where it is, in words, such as "processes 7, 8".
    pub place: String,
}

/// The machine that a board is used from.
pub trait Site: Send {
    /// `server` is the time by the database's own clock, if it has one.
    fn now(&self, server: Option<Time>) -> Now;

    /// The id by which runs name this host.
    fn id(&self) -> Result<String> {
        Ok(String::new())
    }

    /// The runs that an earlier release of kb has started here, and that still have a process.
    fn live_older_runs(&self) -> Result<Vec<LiveRun>> {
        Ok(Vec::new())
    }

    /// Called after each commit that added an event.
    fn changed(&self) {}

    /// The runs whose workers have said something here that the board could not take.
    fn runs_with_unsent(&self) -> Vec<RunId> {
        Vec::new()
    }

    /// Records that for one run, and returns the files that held it.
    fn record_unsent(&self, _: &Tx, _: RunId) -> Result<Vec<PathBuf>> {
        Ok(Vec::new())
    }

    /// Called once what they held is on the board's disk.
    fn remove_unsent(&self, _: &[PathBuf]) -> Result<()> {
        Ok(())
    }

    /// Whether a directory that a task names is on this machine.
    fn has_dir(&self, _: &Path) -> bool {
        true
    }

    /// Why no sandbox can be made on this machine, if none can.
    fn sandbox_obstacle(&self) -> Option<String> {
        None
    }

    /// Why the target's check could not run, while this host has the hold of this name.
    fn hold(&self, _name: &str) -> Option<String> {
        None
    }

    /// What each repository is called, if this host knows several.
    fn repo_names(&self) -> BTreeMap<PathBuf, String> {
        BTreeMap::new()
    }

    /// The free bytes of the disk that workspaces are made on, if that is known.
    fn free_space(&self) -> Option<u64> {
        None
    }

    /// Whether a task's workspace is there already.
    fn has_workspace(&self, _: crate::TaskId, _: &crate::Workspace) -> bool {
        true
    }

    /// A text that changes whenever one of these files does.
    fn stamp(&self, _: &[PathBuf]) -> String {
        String::new()
    }
}

/// One transaction. `now` is read after its lock is won, and stands still.
pub struct Tx<'a> {
    pub(super) db: &'a dyn Driver,
    pub(super) mode: Mode,
    pub(crate) site: &'a dyn Site,
    pub now: Now,
    /// Whether other hosts may use this board.
    pub is_shared: bool,
    pub(super) has_events: Cell<bool>,
    /// The names that it holds.
    pub(super) locks: RefCell<Vec<String>>,
    pub(super) repo_names: OnceCell<BTreeMap<PathBuf, String>>,
}

impl Tx<'_> {
    /// The name of the task's repository, where a view must tell several apart.
    pub fn repo_name(&self, task: &crate::Task) -> Option<String> {
        let repo = task.repo()?;
        self.repo_names.get_or_init(|| self.site.repo_names()).get(repo).cloned()
    }

    pub(super) fn execute(&self, sql: &str, params: Params) -> Result<()> {
        self.db.execute(sql, params)
    }

    pub(super) fn rows<T>(
        &self,
        sql: &str,
        params: Params,
        mut read: impl FnMut(&dyn Row) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut rows = Vec::new();
        self.db.query(sql, params, &mut |row| read(row).map(|row| rows.push(row)))?;
        Ok(rows)
    }

    /// The first column of each row.
    pub(super) fn values<T: Get>(&self, sql: &str, params: Params) -> Result<Vec<T>> {
        self.rows(sql, params, |row| row.get(0))
    }

    /// The first column of the only row, or its default if there is none.
    pub(super) fn value<T: Get + Default>(&self, sql: &str, params: Params) -> Result<T> {
        Ok(self.values(sql, params)?.pop().unwrap_or_default())
    }

    /// Says that the queries which `ask` makes will follow, before any change or lock. A server
    /// then gets them all in one round trip. It is only a hint: in `ask` itself they find nothing.
    pub fn read_ahead<T>(&self, ask: impl Fn() -> T) {
        self.db.read_ahead(&|| drop(ask()));
    }

    /// Waits until no other claimer holds `name`, and holds it to the end.
    pub(crate) fn lock(&self, name: &str) -> Result<()> {
        if self.mode != Mode::Claim || self.locks.borrow().iter().any(|held| held == name) {
            return Ok(());
        }
        self.locks.borrow_mut().push(name.into());
        self.db.lock(name)
    }
}
