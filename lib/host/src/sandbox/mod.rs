//! Confining a program with bubblewrap.
//!
//! `kb-sandbox` does that for a run's steps, and kb itself for its own git
//! commands in a workspace that a sandboxed worker has been in.

pub mod door;
mod mounts;
mod obstacle;
mod order;
mod project;
pub mod series;
mod toolchains;

pub use mounts::{Mount, Mounts};
pub use obstacle::{FUSE_CURE, cure, explain, obstacle, require};
pub use order::{DOOR, PROXY_PORT, Sandbox, proxy_variables};
pub use project::{Project, preparation};
pub use toolchains::toolchains;

use crate::Home;
use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The variables that say nothing secret. They are locale, terminal and toolchains.
pub const HARMLESS: &[&str] = &[
    "PATH",
    "HOME",
    "USER",
    "LOGNAME",
    "SHELL",
    "LANG",
    "LANGUAGE",
    "LC_*",
    "TZ",
    "TERM",
    "COLORTERM",
    "NO_COLOR",
    "CI",
    "RUSTUP_HOME",
    "RUSTUP_TOOLCHAIN",
    "JAVA_HOME",
    "GOROOT",
    "PYENV_ROOT",
    "PYENV_VERSION",
    "VIRTUAL_ENV",
    "CONDA_PREFIX",
    "GIT_CONFIG_NOSYSTEM",
    "GIT_AUTHOR_NAME",
    "GIT_AUTHOR_EMAIL",
    "GIT_COMMITTER_NAME",
    "GIT_COMMITTER_EMAIL",
];

/// This process's variables that one of `patterns` names.
pub fn variables<'a>(patterns: impl IntoIterator<Item = &'a str>) -> Vec<(OsString, OsString)> {
    let patterns: Vec<_> = patterns.into_iter().collect();
    let is_named =
        |name: &str| patterns.iter().any(|pattern| kb_board::names_variable(pattern, name));
    env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_named)).collect()
}

/// The folders of a `PATH` that mean the same from every directory.
pub fn absolute_folders(search_path: &OsStr) -> Vec<PathBuf> {
    env::split_paths(search_path).filter(|folder| folder.is_absolute()).collect()
}

fn bubblewrap() -> Option<PathBuf> {
    let folders = absolute_folders(&env::var_os("PATH").unwrap_or("/usr/bin:/bin".into()));
    folders.into_iter().map(|folder| folder.join("bwrap")).find(|file| is_program(file))
}

fn is_program(file: &Path) -> bool {
    file.metadata().is_ok_and(|found| found.is_file() && found.permissions().mode() & 0o111 != 0)
}

/// `bwrap` with an empty environment, and all its arguments but the last few and the program.
pub fn command(mounts: &Mounts, shares_network: bool) -> Command {
    let mut command = Command::new(bubblewrap().unwrap_or_default());
    command.env_clear().current_dir("/");
    // A session of its own keeps it from typing into a terminal. Root would keep its powers unless told.
    command.args(["--unshare-all", "--new-session", "--cap-drop", "ALL"]);
    command.args(shares_network.then_some("--share-net")).args(mounts.arguments());
    command
}

impl Home {
    /// What is known of each project, and what is kept for each task.
    pub fn sandboxes(&self) -> PathBuf {
        self.path().join("sandbox")
    }

    pub fn agent_state(&self, task: kb_board::TaskId) -> PathBuf {
        self.sandboxes().join(format!("task-{task}"))
    }

    /// An author and its reviewer cannot see or change what the other keeps.
    pub fn agent_state_of(&self, run: &kb_board::Run) -> PathBuf {
        let own = self.agent_state(run.task);
        if run.is_review() { own.join("reviewer") } else { own }
    }
}
