//! One sandbox for a series of short commands, since making one costs more than most of them do.
//!
//! Nothing that a command starts outlives it. If it leaves a process behind, the
//! sandbox ends before the command's output is read, and the next gets a new one.

use super::Mounts;
use crate::launch;
use crate::linux::{self, Wire};
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Seek};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Mutex, PoisonError};

/// The argument that makes `kb-sandbox` the first process of such a sandbox.
pub const ARGUMENT: &str = "--series";

/// It comes with stdin, stdout and stderr.
#[derive(Serialize, Deserialize)]
struct Request {
    program: OsString,
    args: Vec<OsString>,
    env: Vec<(OsString, OsString)>,
}

#[derive(Serialize, Deserialize)]
struct Reply {
    /// As `wait` gives it, or why the command could not start.
    status: Result<i32, String>,
    has_left_processes: bool,
}

/// Its commands start in `dir`, and reach no network.
#[derive(Debug)]
pub struct Series {
    mounts: Mounts,
    dir: PathBuf,
    open: Mutex<Option<Open>>,
}

#[derive(Debug)]
struct Open {
    wire: Wire,
    bwrap: Child,
    complaints: File,
}

impl Series {
    pub fn new(mounts: Mounts, dir: &Path) -> Self {
        Self { mounts, dir: dir.into(), open: Mutex::new(None) }
    }

    /// Another, if `widen` adds any files.
    pub fn widened(&self, widen: impl FnOnce(&mut Mounts)) -> Option<Self> {
        let mut mounts = self.mounts.clone();
        widen(&mut mounts);
        (!self.mounts.has_all(&mounts)).then(|| Self::new(mounts, &self.dir))
    }

    /// Has the sandbox made while the caller does something else. The first command reports a failure.
    pub fn prepare(&self) {
        let mut open = self.open.lock().unwrap_or_else(PoisonError::into_inner);
        if open.is_none() {
            *open = self.start().ok();
        }
    }

    /// `command` in a sandbox of its own, for a caller that reads its output as that comes.
    pub fn alone(&self, command: &Command) -> Command {
        let mut confined = self.bubblewrap(&self.mounts);
        confined.arg("--").arg(command.get_program()).args(command.get_args());
        confined.envs(variables_of(command)).stdin(Stdio::null());
        confined
    }

    /// Runs `command` to its end. The three files are its stdin, stdout and stderr.
    pub fn run(&self, command: &Command, streams: [&File; 3]) -> io::Result<ExitStatus> {
        let mut slot = self.open.lock().unwrap_or_else(PoisonError::into_inner);
        let mut open = slot.take().map_or_else(|| self.start(), Ok)?;
        let request = Request {
            program: command.get_program().into(),
            args: command.get_args().map(Into::into).collect(),
            env: variables_of(command),
        };
        let sent = open.wire.send(&request, &streams.map(AsFd::as_fd));
        let Ok((Reply { status, has_left_processes }, _)) = sent.and_then(|()| open.wire.receive())
        else {
            open.bwrap.wait()?;
            open.complaints.rewind()?;
            let complaint = io::read_to_string(&open.complaints)?;
            return Err(io::Error::other(format!("its sandbox has gone: {}", complaint.trim())));
        };
        if !has_left_processes {
            *slot = Some(open);
        }
        status.map(ExitStatus::from_raw).map_err(io::Error::other)
    }

    fn bubblewrap(&self, mounts: &Mounts) -> Command {
        let mut command = super::command(mounts, false);
        command.envs(super::variables(super::HARMLESS.iter().copied()));
        command.args(["--die-with-parent", "--chdir"]).arg(&self.dir);
        command
    }

    fn start(&self) -> io::Result<Open> {
        let tool = launch::tools_dir().map_err(io::Error::other)?.join("kb-sandbox");
        let mut mounts = self.mounts.clone();
        mounts.read([&tool]);
        let (wire, socket) = Wire::pair()?;
        let complaints = tempfile::tempfile()?;
        let mut command = self.bubblewrap(&mounts);
        command.args(["--as-pid-1", "--"]).arg(tool).arg(ARGUMENT);
        command.stdin(socket).stdout(Stdio::null()).stderr(complaints.try_clone()?);
        let bwrap =
            command.spawn().map_err(|why| io::Error::other(super::explain(&why.to_string())))?;
        Ok(Open { wire, bwrap, complaints })
    }
}

impl Drop for Open {
    fn drop(&mut self) {
        _ = self.wire.0.shutdown(std::net::Shutdown::Both);
        _ = self.bwrap.wait();
    }
}

/// Those that it sets. A sandbox has none for it to remove.
fn variables_of(command: &Command) -> Vec<(OsString, OsString)> {
    command.get_envs().filter_map(|(name, value)| Some((name.into(), value?.into()))).collect()
}

/// The sandbox's first process. No other there can signal or trace it, and when it exits the kernel kills them.
pub fn serve() -> io::Result<()> {
    linux::become_untraceable()?;
    let caller = Wire(io::stdin().as_fd().try_clone_to_owned()?.into());
    while let Ok((Request { program, args, env }, fds)) = caller.receive() {
        let [stdin, stdout, stderr] =
            <[OwnedFd; 3]>::try_from(fds).map_err(|_| io::Error::other("no streams"))?;
        let mut command = Command::new(program);
        let status =
            command.args(args).envs(env).stdin(stdin).stdout(stdout).stderr(stderr).status();
        let status = status.map(ExitStatus::into_raw).map_err(|why| why.to_string());
        let has_left_processes = linux::reap_child(false) != Err(linux::NO_CHILDREN);
        caller.send(&Reply { status, has_left_processes }, &[])?;
        if has_left_processes {
            break;
        }
    }
    Ok(())
}
