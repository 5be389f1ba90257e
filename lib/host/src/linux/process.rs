//! One process, named so that a recycled pid is never mistaken for it.

use super::{raw, wait_readable};
use kb_board::Exit;
use nix::errno::Errno;
use nix::sys::signal::Signal;
use procfs::process::{Process, Stat};
use procfs::{ProcError, ProcResult};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::ffi::OsString;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::OnceLock;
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

/// Whether the error says that the process has ended, or is another user's and hidden.
pub(super) fn is_gone(error: &ProcError) -> bool {
    match error {
        ProcError::NotFound(_) | ProcError::Incomplete(_) | ProcError::PermissionDenied(_) => true,
        ProcError::Io(error, _) => error.raw_os_error() == Some(Errno::ESRCH as i32),
        _ => false,
    }
}

impl ProcessId {
    pub fn own() -> ProcResult<Self> {
        static OWN: OnceLock<ProcessId> = OnceLock::new();
        match OWN.get() {
            Some(own) => Ok(*own),
            None => Self::of(std::process::id() as i32).inspect(|own| _ = OWN.set(*own)),
        }
    }

    /// Whichever process has `pid` now.
    pub fn of(pid: i32) -> ProcResult<Self> {
        Ok((&Process::new(pid)?.stat()?).into())
    }

    /// `None` only if the process is gone. Being out of descriptors, say, is an error.
    fn stat(self) -> ProcResult<Option<Stat>> {
        match Process::new(self.pid).and_then(|process| process.stat()) {
            Ok(stat) if stat.starttime == self.started => Ok(Some(stat)),
            Ok(_) => Ok(None),
            Err(error) if is_gone(&error) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// False only if it is known to have ended.
    pub fn is_alive(self) -> bool {
        self.stat().map_or(true, |stat| stat.is_some_and(|stat| !has_ended(&stat)))
    }

    pub fn is_stopped(self) -> bool {
        matches!(self.stat(), Ok(Some(stat)) if stat.state == 'T')
    }

    /// The environment that it was started with.
    pub fn environment(self) -> Option<HashMap<OsString, OsString>> {
        let variables = Process::new(self.pid).and_then(|process| process.environ());
        if self.is_alive() { variables.ok() } else { None }
    }

    /// What it waits for and holds open. Its arguments are left out, as they may hold secrets.
    pub fn describe(self) -> Option<(i32, String)> {
        let stat = self.stat().ok()??;
        let process = Process::new(self.pid).ok()?;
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
    pub fn open(self) -> ProcResult<Option<Handle>> {
        if self.pid <= 1 {
            return Ok(None);
        }
        let pidfd = match raw::pidfd_open(self.pid) {
            Ok(pidfd) => pidfd,
            // The last two are for a pid that is now a thread's.
            Err(Errno::ESRCH | Errno::EINVAL | Errno::ENOENT) => return Ok(None),
            Err(error) => return Err(std::io::Error::from(error).into()),
        };
        Ok(self.stat()?.map(|_| Handle { id: self, pidfd }))
    }
}

pub struct Handle {
    id: ProcessId,
    pidfd: OwnedFd,
}

impl Handle {
    pub fn id(&self) -> ProcessId {
        self.id
    }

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
        let zombie = self
            .id
            .stat()
            .ok()
            .flatten()
            .filter(|stat| stat.wchan != 0 || stat.exit_code != Some(0));
        let status = zombie.and_then(|stat| stat.exit_code).map(raw::exit_from);
        Some(status.or_else(|| raw::pidfd_exit(self.as_fd())).unwrap_or(Exit::Lost))
    }
}

impl AsFd for Handle {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.pidfd.as_fd()
    }
}
