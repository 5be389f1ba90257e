//! Lending each run a checkout for its checks.
//!
//! A checkout is a run's for as long as that run is live, which is until its last process has gone.

use super::WarmCheckout;
use crate::git::{Git, record};
use crate::{Home, private_dir, read_if_exists, remove_whole};
use anyhow::Result;
use kb_board::RunId;
use serde::{Deserialize, Serialize};
use std::fs::{self, File};
use std::path::{Path, PathBuf};

/// The checkouts of one repository that are prepared and confined alike. A part of a run's plan.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct WarmCheckouts {
    /// Each has this name with a number.
    pub name: String,
    pub repo: PathBuf,
    /// The branch that the run's checkout is to be on.
    pub branch: String,
    pub copy: Vec<PathBuf>,
    pub is_sandboxed: bool,
}

impl WarmCheckouts {
    /// The one that the run has already, or else the first that is free.
    pub fn take(&self, home: &Home, run: RunId) -> Result<WarmCheckout> {
        let _lock = lock(home)?;
        let live = home.live_runs()?;
        let path_of = |number: usize| home.checks().join(format!("{}-{number}", self.name));
        let holders = (0..).map(|number| holder(&path_of(number)));
        let holders: Vec<_> = holders.map_while(Result::transpose).collect::<Result<_>>()?;
        let own = holders.iter().position(|holder| *holder == run);
        let free = own.or(holders.iter().position(|holder| !live.contains(holder)));
        let path = path_of(free.unwrap_or(holders.len()));
        fs::write(path.with_extension("run"), run.to_string())?;
        Ok(WarmCheckout::at(path, Git::repository(&self.repo)?, self.clone(), run))
    }
}

impl WarmCheckout {
    /// No process of the run may be at work in it.
    pub fn give_back(self) -> Result<()> {
        Ok(fs::write(self.path.with_extension("run"), "")?)
    }
}

/// `None` for a checkout that has never been lent.
fn holder(checkout: &Path) -> Result<Option<RunId>> {
    let id = read_if_exists(&checkout.with_extension("run"))?;
    Ok(id.map(|id| String::from_utf8_lossy(&id).parse().unwrap_or_default()))
}

fn lock(home: &Home) -> Result<File> {
    private_dir(&home.checks())?;
    Git::lock_at(&home.checks())
}

/// A checkout that no run has. While this lasts, no run takes any.
pub struct IdleCheckout {
    path: PathBuf,
    _lock: File,
}

impl IdleCheckout {
    /// `None` if a live run has it, or any has had it within `age`.
    pub fn at(home: &Home, path: &Path, age: std::time::Duration) -> Result<Option<Self>> {
        let lock = lock(home)?;
        let Some(run) = holder(path)? else { return Ok(None) };
        let idle = path.with_extension("run").metadata()?.modified()?.elapsed().unwrap_or_default();
        let is_idle = idle >= age && !home.live_runs()?.contains(&run);
        Ok(is_idle.then(|| Self { path: path.into(), _lock: lock }))
    }

    pub fn paths(&self) -> Vec<PathBuf> {
        let beside = ["warm", "json", "saved", "caches"].map(|end| self.path.with_extension(end));
        beside.into_iter().chain([self.path.clone()]).collect()
    }

    pub fn remove(self) -> Result<()> {
        if let Some(known) = record(&self.path).read()? {
            known.release()?;
        }
        self.paths().iter().try_for_each(|path| remove_whole(path))
    }
}
