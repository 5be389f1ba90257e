//! A board's directory, and where each thing in it lives.

use crate::{RunDir, if_exists, linux, workspace};
use anyhow::Result;
use kb_board::time::{Now, Time};
use kb_board::{Error, Host, Place, Run, RunId, Site, TaskId, invalid};
use kb_config::Config;
use std::fs::{self, DirBuilder, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

pub(crate) const CONFIG: &str = "config.toml";
/// Opened and closed after each change, for those who wait on one.
const CHANGED: &str = "changed";

#[derive(Debug, Clone)]
pub struct Home {
    pub(crate) dir: PathBuf,
    /// The run that this process is in, whose own files say where its board is.
    pub(crate) run: Option<RunId>,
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
        let path = match board.contains('/') || board == "." || board == ".." {
            true => board.into(),
            false => Self::named_root()?.join(board),
        };
        Ok(Self { dir: workspace::absolute(&path)?, run: None })
    }

    /// The run whose mark this process carries.
    pub fn marked_run(&self) -> Option<RunId> {
        let mark = linux::Mark::own()?;
        let is_ours = |&run: &RunId| {
            self.run_dir(run).plan().read().is_some_and(|plan| mark == (&plan.lease).into())
        };
        self.live_runs().ok()?.into_iter().find(is_ours)
    }

    pub fn in_run(self, run: Option<RunId>) -> Self {
        Self { run, ..self }
    }

    pub fn path(&self) -> &Path {
        &self.dir
    }

    /// Its name, if it is one of the named boards.
    pub fn name(&self) -> Option<String> {
        let root = workspace::absolute(&Self::named_root().ok()?).ok()?;
        Some(self.dir.file_name()?.to_string_lossy().into())
            .filter(|_| self.dir.parent() == Some(&root))
    }

    /// `kb ARGUMENTS` as someone would type it to reach this board.
    pub fn command(&self, arguments: impl std::fmt::Display) -> String {
        match self.name().unwrap_or_else(|| self.dir.display().to_string()) {
            board if board == "default" => format!("kb {arguments}"),
            board => {
                format!("kb {arguments} --board {}", shlex::try_quote(&board).unwrap_or_default())
            }
        }
    }

    pub fn config_path(&self) -> PathBuf {
        self.dir.join(CONFIG)
    }

    /// A missing file is an empty one.
    pub(crate) fn config_source(&self) -> kb_board::Result<String> {
        let mut source = String::new();
        let read = |file| encoding_rs_io::DecodeReaderBytes::new(file).read_to_string(&mut source);
        if_exists(File::open(self.config_path()).and_then(read))
            .map_err(|why| invalid!("{why}"))?;
        Ok(source)
    }

    pub fn config(&self) -> kb_board::Result<Config> {
        let path = self.config_path();
        let read = || {
            let mut config = Config::parse(&self.config_source()?)?;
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
        let path = self.dir.join("host");
        if !path.exists() {
            self.write_once("host", &fs::read_to_string("/proc/sys/kernel/random/uuid")?)?;
        }
        Ok(fs::read_to_string(path)?.trim().to_owned())
    }

    /// This host as the board should know it.
    pub fn host(&self, config: &Config) -> Result<Host> {
        let name = nix::unistd::gethostname()?.to_string_lossy().into();
        Ok(Host { id: self.host_id()?, name, max_running: config.max_running, ..Host::default() })
    }

    pub(crate) fn write_once(&self, name: &str, text: &str) -> Result<bool> {
        let mut draft = tempfile::NamedTempFile::new_in(&self.dir)?;
        draft.write_all(text.as_bytes())?;
        draft.as_file().sync_all()?;
        Ok(is_newly_made(draft.persist_noclobber(self.dir.join(name)).map_err(|lost| lost.error))?)
    }

    /// Whether `run` is this host's. Its files settle that if the id was lost.
    pub fn has(&self, run: &Run, host_id: &str) -> bool {
        run.host == host_id || self.run_dir(run.id).is_for(&run.lease())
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

    pub fn run_dir(&self, run: RunId) -> RunDir {
        RunDir(self.dir.join(format!("runs/{run}")))
    }

    pub fn scratch(&self, task: TaskId) -> PathBuf {
        self.dir.join(format!("workspaces/{task}"))
    }

    pub fn worktree(&self, task: TaskId) -> PathBuf {
        self.dir.join(format!("worktrees/{task}"))
    }

    /// A skill's instructions.
    pub fn skill(&self, name: &str) -> PathBuf {
        self.dir.join(format!("skills/{name}/SKILL.md"))
    }

    pub fn attachments(&self, task: TaskId) -> PathBuf {
        self.dir.join(format!("attachments/{task}"))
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

    fn has_dir(&self, path: &Path) -> bool {
        path.is_dir()
    }

    /// The database's own files will not do: they are written before a commit can be seen.
    fn changed(&self) {
        _ = File::options().append(true).create(true).open(self.dir.join(CHANGED));
    }
}

/// Makes a directory and its parents, for the owner alone.
pub fn private_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Whether we made the thing, as opposed to someone else just before us.
pub(crate) fn is_newly_made<T>(result: io::Result<T>) -> io::Result<bool> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(false),
        other => other.map(|_| true),
    }
}
