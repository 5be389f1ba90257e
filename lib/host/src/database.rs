//! Finding, making and opening a board's database.
//!
//! `board.db` appears whole or not at all, and before any folder, so a
//! directory with run folders and no `board.db` has lost it. For a board in
//! PostgreSQL the file `schema` stands in its place.

use crate::files::{is_newly_made, private_dir, read_if_exists};
use crate::home::{CONFIG, Home};
use crate::linux;
use crate::upgrade::FORMAT_FILE;
use anyhow::{Context, Result};
use kb_board::store::{Address, FORMAT, LiveRun};
use kb_board::time::{Now, Time};
use kb_board::{Board, Error, Place, RunId, Site, Tx, invalid};
use kb_config::Config;
use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

const FILE: &str = "board.db";
const SCHEMA: &str = "schema";
/// Opened and closed after each change, for those who wait on one.
const CHANGED: &str = "changed";
/// How long a command waits for a locked board before it exits with 4.
const PATIENCE: Duration = Duration::from_secs(10);

impl Home {
    pub fn exists(&self) -> bool {
        self.dir.join(FILE).exists() || self.dir.join(SCHEMA).exists()
    }

    /// A run stays with the database that it started on, whatever becomes of the config.
    pub fn place(&self) -> kb_board::Result<Place> {
        let file = self.dir.join(FILE);
        if let Some(run) = self.run.map(|run| self.run_dir(run)) {
            match run.address().read()? {
                Some(address) => return Ok(Place::Postgres(address.into())),
                None if run.plan_file().path().exists() && file.exists() => {
                    return Ok(Place::Sqlite(file));
                }
                None => {}
            }
        }
        let variable = |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
        let (url, origin) = match variable("KB_DATABASE") {
            Some(url) => (Some(url), "KB_DATABASE"),
            None => {
                let url = self.config_source().and_then(|source| Config::database(&source));
                (
                    url.map_err(|error| error.at(self.config_path().display()))?,
                    "`database` in config.toml",
                )
            }
        };
        match url {
            Some(url) => {
                let address = Address::parse(&url, &self.schema()?, variable)
                    .map_err(|error| error.at(origin))?;
                Ok(Place::Postgres(address.into()))
            }
            None if self.dir.join(SCHEMA).exists() && !file.exists() => Err(invalid!(
                "the board {} is in PostgreSQL; set KB_DATABASE, or `database` in its config.toml",
                self.dir.display()
            )),
            None => Ok(Place::Sqlite(file)),
        }
    }

    /// For a URL that names none. Named boards are kept apart, even under one KB_DATABASE.
    fn schema(&self) -> kb_board::Result<String> {
        if let Some(stored) = read_if_exists(&self.dir.join(SCHEMA))? {
            return Ok(String::from_utf8_lossy(&stored).trim().into());
        }
        Ok(match self.name() {
            Some(name) if name != "default" => format!("kb_{name}"),
            _ => "kb".into(),
        })
    }

    /// Makes the board if there is none; any number of callers may race.
    pub fn create(&self, config: impl Fn() -> String) -> Result<bool> {
        let was_used = ["runs", "workspaces", "worktrees", "attachments", "board.db-wal"]
            .map(|name| self.dir.join(name).exists());
        let lay_out = || {
            self.lay_out(&config(), was_used.contains(&true))
                .with_context(|| format!("cannot make a board in {}", self.dir.display()))
        };
        let is_new = match self.place()? {
            Place::Sqlite(file) if file.exists() => return Ok(false),
            Place::Sqlite(_) if was_used.contains(&true) => {
                let why = "holds a board's files but no board.db; put that back, or choose another directory";
                return Err(Error::Unusable(format!("{} {why}", self.dir.display())).into());
            }
            Place::Sqlite(file) => {
                lay_out()?;
                let draft = tempfile::NamedTempFile::new_in(&self.dir)?.into_temp_path();
                Board::create(&Place::Sqlite(draft.to_path_buf()))?;
                is_newly_made(draft.persist_noclobber(file).map_err(|lost| lost.error))?
            }
            Place::Postgres(_)
                if self.dir.join(SCHEMA).exists() && self.open()?.read(|_| Ok(())).is_ok() =>
            {
                return Ok(false);
            }
            place @ Place::Postgres(_) => {
                lay_out()?;
                let is_new = Board::create(&place)?;
                self.write_once(SCHEMA, &(self.schema()? + "\n"))?;
                is_new
            }
        };
        for dir in self.dir.ancestors().take(2).filter_map(|dir| File::open(dir).ok()) {
            dir.sync_all()?;
        }
        Ok(is_new)
    }

    fn lay_out(&self, config: &str, was_used: bool) -> Result<()> {
        private_dir(&self.dir)?;
        // A directory that is in use for something else keeps its mode.
        if fs::read_dir(&self.dir)?.flatten().all(|entry| entry.file_name() == CONFIG) {
            fs::set_permissions(&self.dir, fs::Permissions::from_mode(0o700))?;
        }
        self.write_once(CONFIG, config)?;
        if !was_used {
            self.write_once(FORMAT_FILE, &format!("{FORMAT}\n"))?;
        }
        self.host_id().map(drop)
    }

    /// Wakes when the board or its config changes.
    pub fn changes(&self) -> linux::Changes {
        let changes = linux::Changes::watch(&self.dir, &[CHANGED, CONFIG]);
        if let Ok(Place::Postgres(address)) = self.place() {
            let home = self.clone();
            kb_board::store::listen(*address, move || home.changed());
        }
        changes
    }

    pub fn open(&self) -> kb_board::Result<Board> {
        self.open_within(PATIENCE)
    }

    pub fn open_within(&self, patience: Duration) -> kb_board::Result<Board> {
        let place = self.place()?;
        let sign = if let Place::Sqlite(_) = place { FILE } else { SCHEMA };
        if matches!(self.dir.join(sign).try_exists(), Ok(false)) {
            let place = self.dir.display();
            return Err(invalid!(
                "there is no board at {place}; `kb init` makes one, and --board names another"
            ));
        }
        let mut board = Board::open(&place, patience, Box::new(self.clone()))?;
        self.migrate_files(&mut board)?;
        Ok(board)
    }
}

impl Site for Home {
    fn now(&self, server: Option<Time>) -> Now {
        server.map_or_else(linux::now, |wall| Now {
            wall,
            awake: linux::awake(),
            boot: String::new(),
        })
    }

    fn id(&self) -> kb_board::Result<String> {
        self.host_id().map_err(|why| Error::Unavailable(format!("{why:#}")))
    }

    fn live_older_runs(&self) -> kb_board::Result<Vec<LiveRun>> {
        Home::live_older_runs(self)
    }

    fn runs_with_unsent(&self) -> Vec<RunId> {
        Home::runs_with_unsent(self)
    }

    fn record_unsent(&self, tx: &Tx, run: RunId) -> kb_board::Result<Vec<PathBuf>> {
        Home::record_unsent(self, tx, run)
    }

    fn remove_unsent(&self, files: &[PathBuf]) -> kb_board::Result<()> {
        Home::remove_unsent(self, files)
    }

    fn has_dir(&self, path: &Path) -> bool {
        path.is_dir()
    }

    fn sandbox_obstacle(&self) -> Option<String> {
        crate::sandbox::obstacle()
    }

    fn hold(&self, name: &str) -> Option<String> {
        self.reason_for_hold(name)
    }

    fn repo_names(&self) -> std::collections::BTreeMap<PathBuf, String> {
        let repos = self.config().map(|config| config.repos).unwrap_or_default();
        let named = repos.iter().map(|repo| (repo.path.clone(), repo.label()));
        named.filter(|_| repos.len() > 1).collect()
    }

    fn free_space(&self) -> Option<u64> {
        // Either may be a mount of its own.
        let folders = ["worktrees", "workspaces", "."].map(|name| self.dir.join(name));
        folders.iter().filter_map(|folder| Some(linux::free_space(folder).ok()?.0)).min()
    }

    fn has_workspace(&self, task: kb_board::TaskId, workspace: &kb_board::Workspace) -> bool {
        matches!(workspace, kb_board::Workspace::Dir(_)) || self.workspace(task, workspace).exists()
    }

    fn stamp(&self, files: &[PathBuf]) -> String {
        crate::files::stamp(files)
    }

    /// The database's own files will not do: they are written before a commit can be seen.
    fn changed(&self) {
        _ = File::options().append(true).create(true).open(self.dir.join(CHANGED));
    }
}
