//! Running `git` in one place.

use crate::sandbox::{self, Mounts};
use anyhow::{Context, Result, bail};
use std::ffi::OsStr;
use std::io::{Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

/// Variables that would point git at another repository, as they do when a tick
/// is started from a hook.
pub const REPOSITORY_VARIABLES: &[&str] = &[
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_NAMESPACE",
    "GIT_PREFIX",
];

/// Start no daemon, enter no submodule unasked, and sync what is saved, many files at a time.
const SETTINGS: [&str; 6] = [
    "core.fsmonitor=false",
    "gc.auto=0",
    "core.splitIndex=false",
    "submodule.recurse=false",
    "core.fsync=objects,reference",
    "core.fsyncMethod=batch",
];

#[derive(Clone)]
pub struct Git {
    pub(super) dir: PathBuf,
    /// With one, `dir` has the files. With none, git searches from `dir`.
    git_dir: Option<PathBuf>,
    index: Option<PathBuf>,
    settings: Vec<String>,
    /// With these, it runs in a sandbox.
    mounts: Option<Mounts>,
}

impl Git {
    pub(super) fn at(dir: &Path) -> Self {
        Self { dir: dir.into(), git_dir: None, index: None, settings: Vec::new(), mounts: None }
    }

    /// The top of a checkout. Git is told exactly where it is: left to search,
    /// it would find the user's checkout if the board lies inside that.
    pub(super) fn workspace(path: &Path) -> Self {
        Self { git_dir: Some(".git".into()), ..Self::at(path) }
    }

    /// This repository, with another directory's files. Give it an index of its own.
    pub(super) fn over(&self, files: &Path) -> Result<Self> {
        Ok(Self { git_dir: Some(self.common_dir()?), ..Self::at(files) })
    }

    /// Whatever git runs there, it can change only `dir`, read only the system and `readable`, and reach no network.
    pub(super) fn confined(self, readable: &[PathBuf]) -> Self {
        let mut mounts = Mounts::system();
        // The workspace is two levels down in the board.
        mounts.hide(self.dir.ancestors().nth(2));
        mounts.write([&self.dir]);
        let folders = sandbox::absolute_folders(&std::env::var_os("PATH").unwrap_or_default());
        mounts.read(sandbox::toolchains(&folders, &[], &mounts.writable()));
        mounts.read(readable);
        Self { mounts: Some(mounts), ..self }
    }

    pub(super) fn is_confined(&self) -> bool {
        self.mounts.is_some()
    }

    /// The same, and if it is confined, able to read `paths` too.
    pub(super) fn reading(&self, paths: impl IntoIterator<Item: AsRef<Path>>) -> Self {
        let mut git = self.clone();
        if let Some(mounts) = &mut git.mounts {
            mounts.read(paths);
        }
        git
    }

    /// The checkout at `path`, which is inside this one and confined alike.
    pub(super) fn inner(&self, path: &Path) -> Self {
        Self { mounts: self.mounts.clone(), ..Self::workspace(path) }
    }

    /// For `git submodule` and `git init`, which must find the git directory by themselves.
    pub(super) fn searching(&self) -> Self {
        Self { git_dir: None, ..self.clone() }
    }

    /// This checkout's repository, with another's files and confined as that is.
    pub(super) fn lent_to(&self, other: &Self) -> Self {
        let mut git = Self { git_dir: Some(self.dir.join(".git")), ..other.clone() };
        git.mounts.iter_mut().for_each(|mounts| mounts.write([&self.dir]));
        git
    }

    /// The index must be in a folder of its own if this is confined.
    pub(super) fn with_index(&self, index: PathBuf) -> Self {
        let mut git = self.clone();
        git.mounts.iter_mut().for_each(|mounts| mounts.write(index.parent()));
        Self { index: Some(index), ..git }
    }

    /// Any program, confined as git is here.
    pub(super) fn program(&self, name: &str) -> Command {
        let Some(mounts) = &self.mounts else { return Command::new(name) };
        let mut command = sandbox::command(mounts, false);
        command.envs(sandbox::variables(sandbox::HARMLESS.iter().copied()));
        command.args(["--die-with-parent", "--chdir"]).arg(&self.dir).args(["--", name]);
        command
    }

    /// Each setting is `NAME=VALUE`.
    pub(super) fn with(&self, settings: impl IntoIterator<Item: Into<String>>) -> Self {
        let mut git = self.clone();
        git.settings.extend(settings.into_iter().map(Into::into));
        git
    }

    pub fn command(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Command {
        let mut command = self.program("git");
        for name in REPOSITORY_VARIABLES {
            command.env_remove(name);
        }
        command.arg("-C").arg(&self.dir).stdin(Stdio::null()).env("GIT_TERMINAL_PROMPT", "0");
        if let Some(git_dir) = &self.git_dir {
            command.arg("--git-dir").arg(git_dir).arg("--work-tree=.");
        }
        command.envs(self.index.iter().map(|index| ("GIT_INDEX_FILE", index)));
        for setting in SETTINGS.into_iter().chain(self.settings.iter().map(String::as_str)) {
            command.args(["-c", setting]);
        }
        command.args(args);
        command
    }

    pub(super) fn output(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Result<Output> {
        self.command(args).output().context("cannot run git; is it installed?")
    }

    /// Its stdout, or its complaint on one line.
    pub(super) fn run(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Result<String> {
        stdout(self.output(args)?)
    }

    pub(super) fn succeeds(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Result<bool> {
        Ok(self.output(args)?.status.success())
    }

    /// As [`Git::run`], with `input` on its stdin.
    pub(super) fn feed(
        &self,
        args: impl IntoIterator<Item: AsRef<OsStr>>,
        input: impl AsRef<[u8]>,
    ) -> Result<String> {
        let mut file = tempfile::tempfile()?;
        file.write_all(input.as_ref())?;
        file.rewind()?;
        stdout(self.command(args).stdin(file).output()?)
    }

    /// As [`Git::feed`], for a command that reads paths with `-z`. With no paths it is not run.
    pub(super) fn feed_paths(&self, args: &[&str], paths: &[PathBuf]) -> Result<()> {
        if !paths.is_empty() {
            let lines = paths.iter().flat_map(|path| [path.as_os_str().as_bytes(), b"\0"]);
            self.feed(args, lines.collect::<Vec<_>>().concat())?;
        }
        Ok(())
    }

    /// What a command prints with `-z`. A path need not be UTF-8.
    pub(super) fn paths(
        &self,
        args: impl IntoIterator<Item: AsRef<OsStr>>,
    ) -> Result<Vec<PathBuf>> {
        Ok(paths_in(&checked(self.output(args)?)?.stdout))
    }
}

pub(super) fn paths_in(listing: &[u8]) -> Vec<PathBuf> {
    let names = listing.split(|&byte| byte == 0).filter(|name| !name.is_empty());
    names.map(|name| OsStr::from_bytes(name).into()).collect()
}

pub(super) fn checked(output: Output) -> Result<Output> {
    if !output.status.success() {
        bail!("git: {}", complaint(&output));
    }
    Ok(output)
}

/// Its stderr, on one line.
pub(super) fn complaint(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).split_whitespace().collect::<Vec<_>>().join(" ")
}

pub(super) fn stdout(output: Output) -> Result<String> {
    Ok(String::from_utf8_lossy(&checked(output)?.stdout).trim_end_matches('\n').to_owned())
}

/// Copies a file or a directory as it is, sharing its blocks where the disk can.
pub(super) fn copy(mut cp: Command, from: &Path, to: &Path) -> Result<()> {
    let flags = ["-a", "--reflink=auto", "--update", "--no-target-directory", "--"];
    let output = cp.args(flags).args([from, to]).output()?;
    if !output.status.success() {
        bail!("{}", complaint(&output));
    }
    Ok(())
}
