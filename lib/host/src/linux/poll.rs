//! Sleeping until something happens.

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::inotify::{AddWatchFlags, InitFlags, Inotify};
use std::os::fd::{AsFd, BorrowedFd};
use std::{path::Path, time::Duration};

/// How long any tool waits before it looks again at something that may not wake it.
pub const LOOK_AGAIN: Duration = Duration::from_millis(200);

/// Whether one of `fds` became readable, or hung up, within `timeout`. A caught
/// signal does not end the wait.
pub fn wait_readable(fds: &[BorrowedFd], timeout: Option<Duration>) -> bool {
    let mut fds: Vec<_> = fds.iter().map(|&fd| PollFd::new(fd, PollFlags::POLLIN)).collect();
    let deadline = timeout.map(|span| super::awake() + span);
    loop {
        let left = match deadline {
            Some(at) => at.since(super::awake()).try_into().unwrap_or(PollTimeout::MAX),
            None => PollTimeout::NONE,
        };
        match poll(&mut fds, left) {
            Err(Errno::EINTR) => {}
            result => return result.is_ok_and(|ready| ready > 0),
        }
    }
}

/// Whether `fd` is a pipe, a socket or a terminal that nobody reads any more.
pub fn is_hung_up(fd: BorrowedFd) -> bool {
    poll(&mut [PollFd::new(fd, PollFlags::empty())], PollTimeout::ZERO).is_ok_and(|ready| ready > 0)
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

    /// Returns when it is time to look again.
    pub fn wait(&self) {
        self.wait_at_most(LOOK_AGAIN);
    }

    /// For a caller that knows when its next look is due.
    pub fn wait_at_most(&self, timeout: Duration) {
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
