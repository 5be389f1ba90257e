//! A board's directory, and where each thing in it lives.

use crate::files::{if_exists, is_newly_made, read_if_exists, read_plain};
use crate::{linux, paths};
use anyhow::Result;
use kb_board::{Error, Host, RunId, TaskId, invalid};
use kb_config::Config;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

pub(crate) const CONFIG: &str = "config.toml";

#[derive(Debug, Clone)]
pub struct Home {
    pub(crate) dir: PathBuf,
    /// The run that this process is in, whose own files say where its board is.
    pub(crate) run: Option<RunId>,
    /// What a `kb` with no `--board` would use where our hints are read, if that is known.
    pub(crate) implied: Option<PathBuf>,
}

impl Home {
    /// Where named boards are kept.
    pub fn named_root() -> Result<PathBuf> {
        let data =
            dirs::data_dir().ok_or_else(|| invalid!("HOME is not set; give --board a path"))?;
        Ok(data.join("kb"))
    }

    /// Finds the directory for a path, or for a name, which has no slash.
    pub fn locate(board: &str) -> Result<Self> {
        let path = if board.contains('/') || board == "." || board == ".." {
            board.into()
        } else {
            Self::named_root()?.join(board)
        };
        Ok(Self { dir: paths::absolute(&path)?, run: None, implied: None })
    }

    pub fn in_run(self, run: Option<RunId>) -> Self {
        Self { run, ..self }
    }

    /// For a program whose hints are read in the shell that started it, where `KB_BOARD` holds.
    pub fn seen_from_this_shell(self) -> Self {
        let named = std::env::var("KB_BOARD").ok().filter(|board| !board.is_empty());
        Self { implied: named.and_then(|board| Some(Self::locate(&board).ok()?.dir)), ..self }
    }

    pub fn path(&self) -> &Path {
        &self.dir
    }

    /// Its name, if it is one of the named boards.
    pub fn name(&self) -> Option<String> {
        let root = paths::absolute(&Self::named_root().ok()?).ok()?;
        if self.dir.parent() != Some(&root) {
            return None;
        }
        Some(self.dir.file_name()?.to_string_lossy().into())
    }

    /// `kb ARGUMENTS` as someone would type it to reach this board.
    pub fn command(&self, arguments: impl std::fmt::Display) -> String {
        match self.name().unwrap_or_else(|| self.dir.display().to_string()) {
            _ if self.implied.as_ref() == Some(&self.dir) => format!("kb {arguments}"),
            board if board == "default" && self.implied.is_none() => format!("kb {arguments}"),
            board => {
                format!("kb {arguments} --board {}", shlex::try_quote(&board).unwrap_or_default())
            }
        }
    }

    pub fn config_path(&self) -> PathBuf {
        self.dir.join(CONFIG)
    }

    /// A missing file is an empty one.
    pub fn config_source(&self) -> kb_board::Result<String> {
        Ok(read_text(&self.config_path()).map_err(|why| invalid!("{why}"))?.unwrap_or_default())
    }

    pub fn config(&self) -> kb_board::Result<Config> {
        let source =
            self.config_source().map_err(|error| error.at(self.config_path().display()))?;
        self.config_from(&source)
    }

    /// The config that this board would have, were this its file.
    pub fn config_from(&self, source: &str) -> kb_board::Result<Config> {
        let path = self.config_path();
        let read = || {
            let mut config = Config::parse(source)?;
            for profile in config.profiles.values_mut().chain([&mut config.defaults]) {
                profile.workspace = profile.workspace.take().map(paths::from_config).transpose()?;
            }
            self.settle_repos(&mut config)?;
            config.hide_forge_tokens();
            Ok(config)
        };
        read().map_err(|error: Error| error.at(path.display()))
    }

    pub fn replace_config(&self, text: &str) -> Result<()> {
        let mut draft = tempfile::NamedTempFile::new_in(&self.dir)?;
        draft.write_all(text.as_bytes())?;
        draft.as_file().sync_all()?;
        draft.persist(paths::absolute(&self.config_path())?)?;
        Ok(())
    }

    /// This host's id: random and stored, because a host's name can change.
    pub fn host_id(&self) -> Result<String> {
        let path = self.dir.join("host");
        if let Some(id) = read_if_exists(&path)? {
            return Ok(String::from_utf8_lossy(&id).trim().into());
        }
        self.write_once("host", &(linux::random_uuid()? + "\n"))?;
        Ok(fs::read_to_string(path)?.trim().to_owned())
    }

    /// This host as the board should know it.
    pub fn host(&self, config: &Config) -> Result<Host> {
        let name = linux::host_name()?;
        Ok(Host { id: self.host_id()?, name, max_running: config.max_running, ..Host::default() })
    }

    pub(crate) fn write_once(&self, name: &str, text: &str) -> Result<bool> {
        let mut draft = tempfile::NamedTempFile::new_in(&self.dir)?;
        draft.write_all(text.as_bytes())?;
        draft.as_file().sync_all()?;
        Ok(is_newly_made(draft.persist_noclobber(self.dir.join(name)).map_err(|lost| lost.error))?)
    }

    pub fn scratch(&self, task: TaskId) -> PathBuf {
        self.dir.join(format!("workspaces/{task}"))
    }

    /// Where a task's clone is.
    pub fn worktree(&self, task: TaskId) -> PathBuf {
        self.dir.join(format!("worktrees/{task}"))
    }

    /// Where a task's reviewer or planner works.
    pub fn copy(&self, task: TaskId) -> PathBuf {
        self.dir.join(format!("copies/{task}"))
    }

    /// Where checks have their checkouts.
    pub fn checks(&self) -> PathBuf {
        self.dir.join("checks")
    }

    /// Where merge queues note what they are doing.
    pub fn landing(&self) -> PathBuf {
        self.dir.join("landing")
    }

    /// A skill's instructions.
    pub fn skill(&self, name: &str) -> PathBuf {
        self.dir.join(format!("skills/{name}/SKILL.md"))
    }

    pub fn read_skill(&self, name: &str) -> io::Result<Option<String>> {
        let path = self.skill(name);
        read_text(&path).map_err(|why| io::Error::other(format!("{}: {why}", path.display())))
    }

    pub fn attachments(&self, task: TaskId) -> PathBuf {
        self.dir.join(format!("attachments/{task}"))
    }
}

/// A file that a person has written, with or without a byte order mark.
pub(crate) fn read_text(path: &Path) -> io::Result<Option<String>> {
    let bytes = if_exists(read_plain(path, kb_board::bounds::CONFIG))?;
    bytes
        .map(|bytes| io::read_to_string(encoding_rs_io::DecodeReaderBytes::new(&*bytes)))
        .transpose()
}
