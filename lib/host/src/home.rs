//! A board's directory, and where each thing in it lives.
//!
//! `board.db` appears whole or not at all, and before any folder, so a
//! directory with run folders and no `board.db` has lost it.

use crate::{RunDir, if_exists, linux, workspace};
use anyhow::{Context, Result};
use kb_board::config::Config;
use kb_board::{Board, Error, Run, RunId, Site, TaskId, invalid, time::Now};
use std::fs::{self, DirBuilder, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

const DATABASE: &str = "board.db";
const CONFIG: &str = "config.toml";
/// Opened and closed after each change, for those who wait on one.
const CHANGED: &str = "changed";

/// How long a command waits for a locked board before it exits with 4.
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Debug, Clone)]
pub struct Home(PathBuf);

impl Home {
    /// Where named boards are kept.
    pub fn named_root() -> Result<PathBuf> {
        let data =
            dirs::data_dir().ok_or_else(|| invalid!("HOME is not set; give --board a path"))?;
        Ok(data.join("kb"))
    }

    /// Finds the directory for a path, or for a name, which has no slash.
    pub fn locate(board: &str) -> Result<Self> {
        let path = match board.contains('/') || board == "." || board == ".." {
            true => board.into(),
            false => Self::named_root()?.join(board),
        };
        Ok(Self(workspace::absolute(&path)?))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn exists(&self) -> bool {
        self.0.join(DATABASE).exists()
    }

    /// Makes the board if there is none; any number of callers may race.
    pub fn create(&self, config: fn() -> String) -> Result<bool> {
        let was_used = ["runs", "workspaces", "worktrees", "attachments", "board.db-wal"]
            .map(|name| self.0.join(name).exists());
        if self.exists() {
            return Ok(false);
        }
        if was_used.contains(&true) {
            let why =
                "holds a board's files but no board.db; put that back, or choose another directory";
            return Err(Error::Unusable(format!("{} {why}", self.0.display())).into());
        }
        self.lay_out(&config())
            .with_context(|| format!("cannot make a board in {}", self.0.display()))
    }

    fn lay_out(&self, config: &str) -> Result<bool> {
        private_dir(&self.0)?;
        // A directory that is in use for something else keeps its mode.
        if fs::read_dir(&self.0)?.flatten().all(|entry| entry.file_name() == CONFIG) {
            fs::set_permissions(&self.0, fs::Permissions::from_mode(0o700))?;
        }
        self.write_once(CONFIG, config)?;
        self.host_id()?;
        let draft = tempfile::NamedTempFile::new_in(&self.0)?.into_temp_path();
        Board::create(&draft)?;
        let is_first =
            first(draft.persist_noclobber(self.0.join(DATABASE)).map_err(|lost| lost.error))?;
        for dir in self.0.ancestors().take(2).filter_map(|dir| File::open(dir).ok()) {
            dir.sync_all()?;
        }
        Ok(is_first)
    }

    fn write_once(&self, name: &str, text: &str) -> Result<bool> {
        let mut draft = tempfile::NamedTempFile::new_in(&self.0)?;
        draft.write_all(text.as_bytes())?;
        draft.as_file().sync_all()?;
        Ok(first(draft.persist_noclobber(self.0.join(name)).map_err(|lost| lost.error))?)
    }

    pub fn open(&self) -> kb_board::Result<Board> {
        self.open_within(PATIENCE)
    }

    pub fn open_within(&self, patience: Duration) -> kb_board::Result<Board> {
        let file = self.0.join(DATABASE);
        if matches!(file.try_exists(), Ok(false)) {
            let place = self.0.display();
            return Err(invalid!(
                "there is no board at {place}; `kb init` makes one, and --board names another"
            ));
        }
        Board::open(&file, patience, Box::new(self.clone()))
    }

    pub fn config_path(&self) -> PathBuf {
        self.0.join(CONFIG)
    }

    /// A missing file is an empty one.
    pub fn config(&self) -> kb_board::Result<Config> {
        let path = self.config_path();
        let read = || {
            let mut source = String::new();
            if_exists(File::open(&path).and_then(|file| {
                encoding_rs_io::DecodeReaderBytes::new(file).read_to_string(&mut source)
            }))
            .map_err(|why| invalid!("{why}"))?;
            let mut config = Config::parse(&source)?;
            for profile in config.profiles.values_mut().chain([&mut config.defaults]) {
                profile.workspace =
                    profile.workspace.take().map(workspace::from_config).transpose()?;
            }
            Ok(config)
        };
        read().map_err(|error: Error| error.at(path.display()))
    }

    /// This host's id: random and stored, because a host's name can change.
    pub fn host_id(&self) -> Result<String> {
        let path = self.0.join("host");
        if !path.exists() {
            self.write_once("host", &fs::read_to_string("/proc/sys/kernel/random/uuid")?)?;
        }
        Ok(fs::read_to_string(path)?.trim().to_owned())
    }

    /// Whether `run` is this host's. Its files settle that if the id was lost.
    pub fn has(&self, run: &Run, host_id: &str) -> bool {
        run.host == host_id || self.run_dir(run.id).is_for(&run.lease())
    }

    /// Wakes when the board or its config changes.
    pub fn changes(&self) -> linux::Changes {
        linux::Changes::watch(&self.0, &[CHANGED, CONFIG])
    }

    pub fn run_dir(&self, run: RunId) -> RunDir {
        RunDir(self.0.join(format!("runs/{run}")))
    }

    pub fn scratch(&self, task: TaskId) -> PathBuf {
        self.0.join(format!("workspaces/{task}"))
    }

    pub fn worktree(&self, task: TaskId) -> PathBuf {
        self.0.join(format!("worktrees/{task}"))
    }

    /// A skill's instructions.
    pub fn skill(&self, name: &str) -> PathBuf {
        self.0.join(format!("skills/{name}/SKILL.md"))
    }

    pub fn attachments(&self, task: TaskId) -> PathBuf {
        self.0.join(format!("attachments/{task}"))
    }
}

impl Site for Home {
    fn now(&self) -> Now {
        linux::now()
    }

    /// The database's own files will not do: they are written before a commit can be seen.
    fn changed(&self) {
        _ = File::options().append(true).create(true).open(self.0.join(CHANGED));
    }
}

/// Makes a directory and its parents, for the owner alone.
pub fn private_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Whether we made the thing, as opposed to someone else just before us.
pub(crate) fn first<T>(result: io::Result<T>) -> io::Result<bool> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(false),
        other => other.map(|_| true),
    }
}
