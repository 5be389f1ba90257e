//! What kb has learned from the target's own `setup` and check: the hosts that they reach, and the
//! packages that they fetch. No worker and no check of work can add to either.

use crate::{Home, JsonFile, private_dir};
use kb_board::{Confinement, HostPattern, text};
use kb_config::Profile;
use serde::{Deserialize, Serialize};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// Its folder. Runs share one if they have the same repository, and are prepared and confined alike.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Project(PathBuf);

/// A digest of a repository, and of how a profile's checkouts of it are prepared and confined.
pub fn preparation(
    repo: Option<&Path>,
    profile: &Profile,
    sandbox: Option<&Confinement>,
) -> String {
    // A host that the user adds to a list must not cost them their caches.
    let sandbox = sandbox.map(|own| {
        (&own.sandbox_read, &own.sandbox_write, &own.pass_env, own.network.has_project())
    });
    text::digest(&(repo, profile.policy().preparation, sandbox))
}

impl Project {
    pub fn of(home: &Home, preparation: &str) -> Self {
        Self(home.sandboxes().join(format!("project-{preparation}")))
    }

    pub fn caches(&self) -> PathBuf {
        self.0.join("caches")
    }

    pub fn hosts(&self) -> Vec<HostPattern> {
        let listed = fs::read_to_string(self.0.join("hosts")).unwrap_or_default();
        listed.lines().flat_map(str::parse).collect()
    }

    pub fn add_host(&self, host: &HostPattern) -> io::Result<()> {
        if self.hosts().contains(host) {
            return Ok(());
        }
        private_dir(&self.0)?;
        let mut file = File::options().append(true).create(true).open(self.0.join("hosts"))?;
        file.write_all(format!("{host}\n").as_bytes())
    }

    /// Notes that `setup` or a check was refused a host.
    pub fn note_refusal(&self) -> io::Result<()> {
        File::create(self.0.join("refused"))?.set_modified(SystemTime::now())
    }

    pub fn refused_at(&self) -> Option<SystemTime> {
        self.0.join("refused").metadata().and_then(|found| found.modified()).ok()
    }

    /// Runs that start together make one survey. The turn lasts as long as the file is open.
    pub fn await_turn(&self) -> io::Result<File> {
        private_dir(&self.0)?;
        let folder = File::open(&self.0)?;
        folder.lock().map(|()| folder)
    }

    /// Keeps `kb gc` from taking it for idle.
    pub fn note_use(&self) -> io::Result<()> {
        private_dir(&self.0)?;
        File::open(&self.0)?.set_modified(SystemTime::now())
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// The record of the latest survey with the check that has these settings.
    pub fn survey<T>(&self, settings: &str) -> JsonFile<T> {
        JsonFile::at(self.0.join(format!("survey-{settings}.json")))
    }
}
