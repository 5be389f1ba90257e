//! Standing in for another process: passing signals on to it, and ending as it did.

use super::raw;
use kb_board::Exit;
use nix::sys::resource::{Resource, setrlimit};
use nix::sys::signal::{SigSet, Signal, killpg};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use nix::unistd::Pid;
use std::os::fd::{AsFd, BorrowedFd};

pub const KILLED: Exit = Exit::Signal(Signal::SIGKILL as i32);

/// Signals that are blocked, in this process and in those that it starts, and can be read instead.
pub struct HeldSignals(SignalFd);

pub struct Caught {
    pub number: i32,
    pub sender: i32,
}

impl Caught {
    /// Whether it would end a process that did not hold it back.
    pub fn is_deadly(&self) -> bool {
        !self.is_about_a_child() && self.number != Signal::SIGWINCH as i32
    }

    pub fn is_about_a_child(&self) -> bool {
        self.number == Signal::SIGCHLD as i32
    }

    pub fn asks_to_stop(&self) -> bool {
        self.number == Signal::SIGTERM as i32
    }
}

impl HeldSignals {
    /// Call it before any thread is started.
    pub fn hold() -> nix::Result<Self> {
        use Signal::*;
        let held = SigSet::from_iter([
            SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGWINCH, SIGUSR1, SIGUSR2, SIGCHLD,
        ]);
        held.thread_block()?;
        SignalFd::with_flags(&held, SfdFlags::SFD_CLOEXEC | SfdFlags::SFD_NONBLOCK).map(Self)
    }

    /// Those that have come since the last call.
    pub fn pending(&self) -> impl Iterator<Item = Caught> {
        let all = std::iter::from_fn(|| self.0.read_signal().ok()?);
        all.map(|info| Caught { number: info.ssi_signo as i32, sender: info.ssi_pid as i32 })
    }
}

impl AsFd for HeldSignals {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

/// `leader` is a child of this process that has not been reaped, and leads a group of its own.
pub fn signal_group(leader: i32, signal: i32) {
    if let (2.., Ok(signal)) = (leader, Signal::try_from(signal)) {
        _ = killpg(Pid::from_raw(leader), signal);
    }
}

/// Ends this process with the same code, or by the same signal.
pub fn end_as(exit: &Exit) -> ! {
    if let Exit::Signal(signal) = exit {
        _ = setrlimit(Resource::RLIMIT_CORE, 0, 0);
        raw::raise_unhandled(*signal);
    }
    std::process::exit(if let Exit::Code(code) = exit { *code } else { 1 })
}
