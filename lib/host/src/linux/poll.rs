//! Sleeping until something happens.

use super::raw;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::inotify::{AddWatchFlags, InitFlags, Inotify};
use nix::sys::signal::{SigSet, Signal};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use std::os::fd::{AsFd, BorrowedFd};
use std::{fs::File, path::Path, time::Duration};

/// Whether one of `fds` became readable, or hung up, within `timeout`.
pub fn wait_readable(fds: &[BorrowedFd], timeout: Option<Duration>) -> bool {
    let mut fds: Vec<_> = fds.iter().map(|&fd| PollFd::new(fd, PollFlags::POLLIN)).collect();
    let timeout =
        timeout.map_or(PollTimeout::NONE, |span| span.try_into().unwrap_or(PollTimeout::MAX));
    poll(&mut fds, timeout).is_ok_and(|ready| ready > 0)
}

/// Whether `fd` is a pipe or a terminal that nobody reads any more.
pub fn is_hung_up(fd: BorrowedFd) -> bool {
    poll(&mut [PollFd::new(fd, PollFlags::empty())], PollTimeout::ZERO).is_ok_and(|ready| ready > 0)
}

/// This process's signals, as something to poll.
pub struct Signals {
    fd: SignalFd,
    told_to_stop: bool,
    awaits_write: bool,
}

impl Signals {
    pub fn take_over() -> nix::Result<Self> {
        use Signal::*;
        // SIGHUP and SIGXFSZ are taken so that they do no harm.
        let set = SigSet::from_iter([SIGCHLD, SIGIO, SIGTERM, SIGINT, SIGHUP, SIGXFSZ]);
        set.thread_block()?;
        let fd = SignalFd::with_flags(&set, SfdFlags::SFD_NONBLOCK | SfdFlags::SFD_CLOEXEC)?;
        Ok(Self { fd, told_to_stop: false, awaits_write: false })
    }

    /// Takes in pending signals, and says whether one has ever asked us to stop.
    pub fn told_to_stop(&mut self) -> bool {
        while let Ok(Some(info)) = self.fd.read_signal() {
            match Signal::try_from(info.ssi_signo as i32) {
                Ok(Signal::SIGTERM | Signal::SIGINT) => self.told_to_stop = true,
                Ok(Signal::SIGIO) => self.awaits_write = false,
                _ => {}
            }
        }
        self.told_to_stop
    }

    /// Arranges one wake-up at the next write in `dir`, if the kernel can.
    pub fn await_write(&mut self, dir: &File) {
        self.awaits_write = self.awaits_write || raw::notify_on_write(dir.as_fd()).is_ok();
    }

    pub fn awaits_write(&self) -> bool {
        self.awaits_write
    }
}

impl AsFd for Signals {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.fd.as_fd()
    }
}

/// Wakes when one of some files in a directory is closed after writing or is
/// replaced. It only shortens a wait: callers look again at each timeout too.
pub struct Changes {
    inotify: Option<Inotify>,
    names: &'static [&'static str],
}

impl Changes {
    pub fn watch(dir: &Path, names: &'static [&'static str]) -> Self {
        let events = AddWatchFlags::IN_CLOSE_WRITE | AddWatchFlags::IN_MOVED_TO;
        let inotify = Inotify::init(InitFlags::IN_NONBLOCK | InitFlags::IN_CLOEXEC).ok();
        Self { inotify: inotify.filter(|inotify| inotify.add_watch(dir, events).is_ok()), names }
    }

    pub fn wait(&self, timeout: Duration) {
        let Some(inotify) = &self.inotify else { return std::thread::sleep(timeout) };
        let deadline = super::awake() + timeout;
        while wait_readable(&[inotify.as_fd()], Some(deadline.since(super::awake()))) {
            let names = inotify.read_events().into_iter().flatten().filter_map(|event| event.name);
            if names.into_iter().any(|name| self.names.iter().any(|&ours| name == ours)) {
                return;
            }
        }
    }
}
