//! One process, named so that a recycled pid is never mistaken for it.

use super::{raw, wait_readable};
use kb_board::Exit;
use nix::sys::signal::Signal;
use procfs::process::{Process, Stat};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::ffi::OsString;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::Duration;

/// Unique within one boot and pid namespace, which whoever stores it must check.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ProcessId {
    /// Clock ticks from boot to its start.
    pub started: u64,
    pub pid: i32,
}

impl From<&Stat> for ProcessId {
    fn from(stat: &Stat) -> Self {
        Self { started: stat.starttime, pid: stat.pid }
    }
}

/// A leader shows as a zombie even while its other threads still run.
pub(super) fn has_ended(stat: &Stat) -> bool {
    matches!(stat.state, 'Z' | 'X') && stat.num_threads <= 1
}

impl ProcessId {
    pub fn own() -> procfs::ProcResult<Self> {
        Self::of(std::process::id() as i32)
    }

    /// Whichever process has `pid` now.
    pub fn of(pid: i32) -> procfs::ProcResult<Self> {
        Ok((&Process::new(pid)?.stat()?).into())
    }

    fn stat(self) -> Option<Stat> {
        let stat = Process::new(self.pid).and_then(|process| process.stat());
        stat.ok().filter(|stat| stat.starttime == self.started)
    }

    pub fn is_alive(self) -> bool {
        self.stat().is_some_and(|stat| !has_ended(&stat))
    }

    pub fn is_stopped(self) -> bool {
        self.stat().is_some_and(|stat| stat.state == 'T')
    }

    /// The environment that it was started with.
    pub fn environment(self) -> Option<HashMap<OsString, OsString>> {
        let variables = Process::new(self.pid).and_then(|process| process.environ());
        variables.ok().filter(|_| self.is_alive())
    }

    /// What it waits for and holds open. Its arguments are left out, as they may hold secrets.
    pub fn describe(self) -> Option<(i32, String)> {
        let (stat, process) = (self.stat()?, Process::new(self.pid).ok()?);
        let channel = process.wchan().unwrap_or_default();
        let mut text =
            format!("{} {}: state {}, wait channel {channel}\n", self.pid, stat.comm, stat.state);
        for file in process.fd().into_iter().flatten().flatten().take(64) {
            let target = std::fs::read_link(format!("/proc/{}/fd/{}", self.pid, file.fd));
            text += &format!("  fd {}: {}\n", file.fd, target.unwrap_or_default().display());
        }
        Some((stat.ppid, text))
    }

    /// Takes hold of the process, if it is still there. The start time is
    /// checked after the pidfd is open, so the handle is to this very process.
    pub fn open(self) -> Option<Handle> {
        let pidfd = (self.pid > 1).then(|| raw::pidfd_open(self.pid).ok())??;
        self.stat().map(|_| Handle { id: self, pidfd })
    }
}

pub struct Handle {
    id: ProcessId,
    pidfd: OwnedFd,
}

impl Handle {
    /// Also continues it, or a stopped process could not act on the signal.
    pub fn terminate(&self) {
        _ = raw::pidfd_signal(self.as_fd(), Signal::SIGTERM);
        _ = raw::pidfd_signal(self.as_fd(), Signal::SIGCONT);
    }

    /// A failure is not reported: callers look whether the process has gone.
    pub fn kill(&self) {
        _ = raw::pidfd_signal(self.as_fd(), Signal::SIGKILL);
    }

    /// Whether it ends within `patience`.
    pub fn ends_within(&self, patience: Duration) -> bool {
        wait_readable(&[self.as_fd()], Some(patience))
    }

    /// How it ended, once it has, as far as someone who is not its parent can tell.
    pub fn exit(&self) -> Option<Exit> {
        if !self.ends_within(Duration::ZERO) {
            return None;
        }
        // A zombie's status reads 0, as does its `wchan`, to whoever may not see them.
        let zombie = self.id.stat().filter(|stat| stat.wchan != 0 || stat.exit_code != Some(0));
        let status = zombie.and_then(|stat| stat.exit_code).map(raw::exit_from);
        Some(status.or_else(|| raw::pidfd_exit(self.as_fd())).unwrap_or(Exit::Lost))
    }
}

impl AsFd for Handle {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.pidfd.as_fd()
    }
}
