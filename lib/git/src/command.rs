//! Running `git` in one place.

use anyhow::{Context, Result, bail};
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Output, Stdio};
use std::sync::{Arc, Mutex, OnceLock};
use tempfile::TempDir;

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

/// Start no daemon, enter no submodule unasked, wait for a ref's lock, and sync what is saved, many files at a time.
const SETTINGS: [&str; 7] = [
    "core.filesRefLockTimeout=1000",
    "core.fsmonitor=false",
    "gc.auto=0",
    "core.splitIndex=false",
    "submodule.recurse=false",
    "core.fsync=objects,reference",
    "core.fsyncMethod=batch",
];

const TRIES: u32 = 3;

/// A sandbox for the commands that are run in a checkout whose settings cannot be trusted.
pub trait Confinement: Send + Sync {
    /// Runs `command` to its end. The three files are its stdin, stdout and stderr.
    fn run(&self, command: &Command, streams: [&File; 3]) -> io::Result<ExitStatus>;
    /// `command` in a sandbox of its own, for a caller that reads its output as that comes.
    fn alone(&self, command: &Command) -> Command;
    /// The same, with more that it may read and write.
    fn widened(&self, readable: &[PathBuf], writable: &[PathBuf]) -> Arc<dyn Confinement>;
    /// A temporary folder that is writable inside.
    fn scratch(&self) -> Option<&Path>;
}

#[derive(Clone)]
pub struct Git {
    pub dir: PathBuf,
    /// With one, `dir` has the files. With none, git searches from `dir`.
    pub(crate) git_dir: Option<PathBuf>,
    /// If it is known without asking.
    pub(crate) common_dir: Option<PathBuf>,
    /// For a user's repository: the folder in which new objects wait until they are kept.
    pub(crate) unkept: Option<Arc<OnceLock<TempDir>>>,
    /// Refs, and commits that refs are known to hold. See [`Git::note_held`].
    pub(crate) held: Arc<Mutex<BTreeSet<String>>>,
    /// The tree of each commit that has been asked about.
    pub(crate) trees: Arc<Mutex<BTreeMap<String, String>>>,
    variables: Vec<(String, OsString)>,
    settings: Vec<String>,
    confinement: Option<Arc<dyn Confinement>>,
}

impl Git {
    pub fn at(dir: &Path) -> Self {
        Self {
            dir: dir.into(),
            git_dir: None,
            common_dir: None,
            unkept: None,
            held: Arc::default(),
            trees: Arc::default(),
            variables: Vec::new(),
            settings: Vec::new(),
            confinement: None,
        }
    }

    /// The top of a checkout. Git is told exactly where it is: left to search,
    /// it would find the user's checkout if the board lies inside that.
    pub fn workspace(path: &Path) -> Self {
        Self { git_dir: Some(".git".into()), ..Self::at(path) }
    }

    pub fn confined(self, confinement: Option<Arc<dyn Confinement>>) -> Self {
        Self { confinement, ..self }
    }

    pub fn is_confined(&self) -> bool {
        self.confinement.is_some()
    }

    fn widened(&self, readable: &[PathBuf], writable: &[PathBuf]) -> Self {
        self.clone().confined(self.confinement.as_ref().map(|own| own.widened(readable, writable)))
    }

    /// The same, and if it is confined, able to read `paths` too.
    pub fn reading(&self, paths: impl IntoIterator<Item: AsRef<Path>>) -> Self {
        self.widened(&Vec::from_iter(paths.into_iter().map(|path| path.as_ref().into())), &[])
    }

    /// The checkout at `path`, which is inside this one and confined alike.
    pub fn inner(&self, path: &Path) -> Self {
        Self::workspace(path).confined(self.confinement.clone())
    }

    /// For `git submodule` and `git init`, which must find the git directory by themselves.
    pub fn searching(&self) -> Self {
        Self { git_dir: None, ..self.clone() }
    }

    /// This checkout's repository, with another's files and confined as that is.
    pub fn lent_to(&self, other: &Self) -> Self {
        Self {
            git_dir: Some(self.dir.join(".git")),
            ..other.widened(&[], std::slice::from_ref(&self.dir))
        }
    }

    pub fn with_index(&self, index: PathBuf) -> Self {
        self.with_variables([("GIT_INDEX_FILE", index)])
    }

    /// With an empty index, in a folder that is removed when it is dropped.
    pub fn with_new_index(&self) -> Result<(Self, TempDir)> {
        let folder = self.temporary_folder()?;
        Ok((self.with_index(folder.path().join("index")), folder))
    }

    /// One that git can write to, even if it is confined.
    pub(crate) fn temporary_folder(&self) -> Result<TempDir> {
        Ok(match &self.confinement {
            Some(own) => {
                tempfile::tempdir_in(own.scratch().context("cannot make a temporary folder")?)?
            }
            None => tempfile::tempdir()?,
        })
    }

    pub fn with_variables(
        &self,
        variables: impl IntoIterator<Item = (impl Into<String>, impl Into<OsString>)>,
    ) -> Self {
        let mut git = self.clone();
        git.variables
            .extend(variables.into_iter().map(|(name, value)| (name.into(), value.into())));
        git
    }

    /// Each setting is `NAME=VALUE`.
    pub fn with(&self, settings: impl IntoIterator<Item: Into<String>>) -> Self {
        let mut git = self.clone();
        git.settings.extend(settings.into_iter().map(Into::into));
        git
    }

    fn unconfined(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Command {
        let mut command = Command::new("git");
        for name in REPOSITORY_VARIABLES {
            command.env_remove(name);
        }
        command.arg("-C").arg(&self.dir).stdin(Stdio::null()).env("GIT_TERMINAL_PROMPT", "0");
        if let Some(git_dir) = &self.git_dir {
            command.arg("--git-dir").arg(git_dir).arg("--work-tree=.");
        }
        command.env("GIT_NO_REPLACE_OBJECTS", "1");
        if let Some(folder) = self.unkept.as_ref().and_then(|folder| folder.get()) {
            command.env("GIT_ALTERNATE_OBJECT_DIRECTORIES", quoted(folder.path()));
        }
        command.envs(self.variables.iter().cloned());
        for setting in SETTINGS.into_iter().chain(self.settings.iter().map(String::as_str)) {
            command.args(["-c", setting]);
        }
        command.args(args);
        command
    }

    /// If this is confined, the command makes a sandbox of its own, so [`Git::output`] is quicker.
    pub fn command(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Command {
        let command = self.unconfined(args);
        match &self.confinement {
            Some(own) => own.alone(&command),
            None => command,
        }
    }

    /// Runs any program to its end, confined as git is here. Its stdout is left in a file.
    fn to_file(&self, mut command: Command, input: Option<File>) -> io::Result<(File, Output)> {
        let input = input.map_or_else(|| File::open("/dev/null"), Ok)?;
        let (mut stdout, mut stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
        let status = match &self.confinement {
            Some(own) => own.run(&command, [&input, &stdout, &stderr])?,
            None => command
                .stdin(input)
                .stdout(stdout.try_clone()?)
                .stderr(stderr.try_clone()?)
                .status()?,
        };
        stdout.rewind()?;
        stderr.rewind()?;
        Ok((stdout, Output { status, stdout: Vec::new(), stderr: read_all(stderr)? }))
    }

    /// The output of any program, confined as git is here.
    pub fn output_of(&self, mut command: Command, input: Option<File>) -> io::Result<Output> {
        if !self.is_confined() {
            return command.stdin(input.map_or(Stdio::null(), Into::into)).output();
        }
        let (stdout, output) = self.to_file(command, input)?;
        Ok(Output { stdout: read_all(stdout)?, ..output })
    }

    /// A git that is killed, as for want of memory, is run again, or its silence would pass for a "no".
    pub fn output(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Result<Output> {
        let args: Vec<_> = args.into_iter().collect();
        let run = || self.output_of(self.unconfined(&args), None);
        for _ in 1..TRIES {
            match run() {
                Ok(output) if output.status.code().is_some() => return Ok(output),
                _ => {}
            }
        }
        run().context("cannot run git; is it installed?")
    }

    /// Its stdout, or its complaint on one line.
    pub fn run(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Result<String> {
        stdout(self.output(args)?)
    }

    pub fn succeeds(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Result<bool> {
        Ok(self.output(args)?.status.success())
    }

    /// As [`Git::run`], with `input` on its stdin.
    pub fn feed(
        &self,
        args: impl IntoIterator<Item: AsRef<OsStr>>,
        input: impl AsRef<[u8]>,
    ) -> Result<String> {
        self.feed_file(args, file_with(input.as_ref())?)
    }

    pub fn feed_file(
        &self,
        args: impl IntoIterator<Item: AsRef<OsStr>>,
        input: File,
    ) -> Result<String> {
        stdout(self.output_of(self.unconfined(args), Some(input))?)
    }

    /// As [`Git::feed`], for output that may not fit in memory.
    pub fn feed_to_file(&self, args: &[&str], input: &str) -> Result<File> {
        let (file, output) =
            self.to_file(self.unconfined(args), Some(file_with(input.as_bytes())?))?;
        checked(output).map(|_| file)
    }

    /// As [`Git::feed`], for a command that reads paths with `-z`. With no paths it is not run.
    pub fn feed_paths(&self, args: &[&str], paths: &[PathBuf]) -> Result<()> {
        if !paths.is_empty() {
            let lines = paths.iter().flat_map(|path| [path.as_os_str().as_bytes(), b"\0"]);
            self.feed(args, lines.collect::<Vec<_>>().concat())?;
        }
        Ok(())
    }

    /// What a command prints with `-z`. A path need not be UTF-8.
    pub fn paths(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Result<Vec<PathBuf>> {
        Ok(paths_in(&checked(self.output(args)?)?.stdout))
    }
}

pub fn file_with(content: &[u8]) -> io::Result<File> {
    let mut file = tempfile::tempfile()?;
    file.write_all(content)?;
    file.rewind()?;
    Ok(file)
}

fn read_all(mut file: File) -> io::Result<Vec<u8>> {
    let mut content = Vec::new();
    file.read_to_end(&mut content)?;
    Ok(content)
}

pub fn paths_in(listing: &[u8]) -> Vec<PathBuf> {
    let names = listing.split(|&byte| byte == 0).filter(|name| !name.is_empty());
    names.map(|name| OsStr::from_bytes(name).into()).collect()
}

pub fn checked(output: Output) -> Result<Output> {
    if !output.status.success() {
        bail!("git: {}", complaint(&output));
    }
    Ok(output)
}

/// Its stderr, on one line.
pub fn complaint(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).split_whitespace().collect::<Vec<_>>().join(" ")
}

pub fn stdout(output: Output) -> Result<String> {
    Ok(String::from_utf8_lossy(&checked(output)?.stdout).trim_end_matches('\n').to_owned())
}

/// Copies a file or a directory as it is, sharing its blocks where the disk can. It is confined as `git` is.
pub fn copy(git: &Git, from: &Path, to: &Path) -> Result<()> {
    let flags = [
        "-a",
        "--no-preserve=ownership",
        "--reflink=auto",
        "--update",
        "--no-target-directory",
        "--",
    ];
    let mut cp = Command::new("cp");
    cp.args(flags).args([from, to]);
    let output = git.output_of(cp, None)?;
    if !output.status.success() {
        bail!("{}", complaint(&output));
    }
    Ok(())
}

/// For a list of paths with colons between.
pub(crate) fn quoted(path: &Path) -> OsString {
    let mut text = vec![b'"'];
    for &byte in path.as_os_str().as_bytes() {
        text.extend(matches!(byte, b'"' | b'\\').then_some(b'\\'));
        text.push(byte);
    }
    text.push(b'"');
    OsString::from_vec(text)
}
