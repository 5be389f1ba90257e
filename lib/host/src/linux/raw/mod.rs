//! The system calls that have no safe wrapper.
//!
//! A signal goes either through a pidfd, which can never come to mean another
//! process, or to a group that an unreaped child of ours is still in.
#![allow(unsafe_code)]

mod start;

pub use start::{Setting, start_detached};

use super::Mark;
use kb_board::Exit;
use nix::errno::Errno;
use nix::libc;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::signal::{SigSet, Signal, killpg};
use nix::sys::time::{TimeVal, TimeValLike};
use nix::unistd::{Pid, getpgid, getpgrp, setsid};
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};
use std::{mem, ptr};

/// Makes `command` start as one of the processes of the run that has `mark`.
pub fn with_mark(command: &mut Command, mark: Mark) -> &mut Command {
    // SAFETY: the closure makes system calls only; it neither allocates nor locks.
    unsafe { command.pre_exec(move || put_on(mark)) }
}

fn put_on(mark: Mark) -> std::io::Result<()> {
    let (_, hard) = getrlimit(Resource::RLIMIT_LOCKS)?;
    if mark.0 <= hard {
        setrlimit(Resource::RLIMIT_LOCKS, mark.0, hard)?;
    }
    Ok(())
}

/// Gives this process a new session, default signal handling and no descriptors but its
/// three streams. It must not have opened anything yet. That spares its starter a fork.
pub fn detach_self() -> std::io::Result<()> {
    stand_apart()?;
    // SAFETY: this only restores what Rust's runtime had set.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_IGN) };
    Ok(())
}

fn stand_apart() -> std::io::Result<()> {
    // A supervisor that starts itself anew leads its session already.
    if nix::unistd::getsid(None)? != nix::unistd::getpid() {
        setsid()?;
    }
    // The C library refuses to touch its own two signals, so ask the kernel.
    // All zeroes is SIG_DFL with no flags, in a buffer larger than any layout.
    let default = [0u64; 8];
    for signal in 1..=64 {
        // SAFETY: the kernel only reads `default`.
        unsafe {
            libc::syscall(libc::SYS_rt_sigaction, signal, &default, ptr::null_mut::<u8>(), 8)
        };
    }
    SigSet::empty().thread_set_mask()?;
    // SAFETY: nothing in this process uses these descriptors again.
    Errno::result(unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, 0) })?;
    Ok(())
}

/// The descriptor by which a child is handed one socket.
const HANDED: i32 = 3;

/// Lets `command` have `socket`, which it gets with [`take_socket`].
pub fn give_socket(command: &mut Command, socket: OwnedFd) -> std::io::Result<()> {
    // Above the place that it goes to, so that `dup2` is never asked to do nothing.
    let copy = nix::fcntl::fcntl(socket, nix::fcntl::FcntlArg::F_DUPFD_CLOEXEC(HANDED + 1))?;
    let copy = received(copy);
    // SAFETY: the closure makes one system call, and the number is no other handle's in the new program.
    unsafe {
        command.pre_exec(move || Ok(Errno::result(libc::dup2(copy.as_raw_fd(), HANDED)).map(drop)?))
    };
    Ok(())
}

/// Call it once, before this process has opened anything.
pub fn take_socket() -> std::io::Result<OwnedFd> {
    // SAFETY: the call takes no pointer.
    Errno::result(unsafe { libc::fcntl(HANDED, libc::F_SETFD, libc::FD_CLOEXEC) })?;
    Ok(received(HANDED))
}

/// For a descriptor that the kernel has just made for this process.
pub(super) fn received(fd: i32) -> OwnedFd {
    // SAFETY: nothing else owns it.
    unsafe { OwnedFd::from_raw_fd(fd) }
}

/// Makes `command` start with none of the signals blocked that this process holds back.
pub fn start_afresh(command: &mut Command) -> &mut Command {
    // SAFETY: the closure makes one system call.
    unsafe { command.pre_exec(|| Ok(SigSet::empty().thread_set_mask()?)) }
}

/// Gives this process a signal, as if it neither caught nor blocked it.
pub(super) fn raise_unhandled(signal: i32) {
    _ = SigSet::empty().thread_set_mask();
    // SAFETY: the default action needs no handler, and neither call takes a pointer.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}

/// The user namespace that owns another namespace.
pub fn owner_of(namespace: BorrowedFd) -> nix::Result<OwnedFd> {
    // SAFETY: the call takes no pointer.
    Errno::result(unsafe { libc::ioctl(namespace.as_raw_fd(), libc::NS_GET_USERNS) }).map(received)
}

pub fn pidfd_open(pid: i32) -> nix::Result<OwnedFd> {
    // SAFETY: the call takes no pointer, and its result is a descriptor that nobody else owns.
    unsafe {
        Errno::result(libc::syscall(libc::SYS_pidfd_open, pid, 0))
            .map(|fd| OwnedFd::from_raw_fd(fd as i32))
    }
}

pub fn pidfd_signal(pidfd: BorrowedFd, signal: Signal) -> nix::Result<()> {
    // SAFETY: a null `info` is allowed.
    let result = unsafe {
        libc::syscall(
            libc::SYS_pidfd_send_signal,
            pidfd.as_raw_fd(),
            signal as i32,
            ptr::null::<u8>(),
            0,
        )
    };
    Errno::result(result).map(drop)
}

/// How a process ended that someone else has reaped. Linux 6.15 and later keep this.
pub fn pidfd_exit(pidfd: BorrowedFd) -> Option<Exit> {
    // SAFETY: all zeroes is a valid `pidfd_info`, and the request names its size.
    let (result, info) = unsafe {
        let mut info: libc::pidfd_info = mem::zeroed();
        info.mask = libc::PIDFD_INFO_EXIT.into();
        (libc::ioctl(pidfd.as_raw_fd(), libc::PIDFD_GET_INFO, &mut info), info)
    };
    (result == 0 && info.mask & u64::from(libc::PIDFD_INFO_EXIT) != 0)
        .then(|| exit_from(info.exit_code))
}

pub fn exit_from(wait_status: i32) -> Exit {
    let status = ExitStatus::from_raw(wait_status);
    status.code().map(Exit::Code).or(status.signal().map(Exit::Signal)).unwrap_or(Exit::Lost)
}

/// A child that has ended.
#[derive(PartialEq)]
pub struct Reaped {
    pub pid: i32,
    pub exit: Exit,
    /// Of it and of the descendants that it reaped. The peak is that of the largest one.
    pub cpu_micros: i64,
    pub peak_memory: i64,
}

/// What [`reap_child`] gives when this process has no child.
pub const NO_CHILDREN: nix::Error = nix::Error::ECHILD;

/// Collects one child that has ended. `ECHILD` means that there is no child at
/// all, which for a subreaper means no descendant.
///
/// With `kill_its_group`, SIGKILL first goes to the child's process group. That
/// is atomic, so it catches what forks and exits faster than a scan can follow.
pub fn reap_child(kill_its_group: bool) -> nix::Result<Option<Reaped>> {
    // SAFETY: all zeroes is a valid `siginfo_t`, and `waitid` sets its pid field.
    let pid = unsafe {
        let mut info: libc::siginfo_t = mem::zeroed();
        Errno::result(libc::waitid(
            libc::P_ALL,
            0,
            &mut info,
            libc::WEXITED | libc::WNOHANG | libc::WNOWAIT,
        ))?;
        info.si_pid()
    };
    if pid == 0 {
        return Ok(None);
    }
    if kill_its_group
        && let Ok(group) = getpgid(Some(Pid::from_raw(pid)))
        && group.as_raw() > 1
        && group != getpgrp()
    {
        _ = killpg(group, Signal::SIGKILL);
    }
    let mut status = 0;
    // SAFETY: all zeroes is a valid `rusage`, and it and `status` outlive the call.
    let usage = unsafe {
        let mut usage: libc::rusage = mem::zeroed();
        Errno::result(libc::wait4(pid, &mut status, 0, &mut usage))?;
        usage
    };
    let cpu = TimeVal::from(usage.ru_utime) + TimeVal::from(usage.ru_stime);
    let peak_memory = usage.ru_maxrss * 1024;
    Ok(Some(Reaped {
        pid,
        exit: exit_from(status),
        cpu_micros: cpu.num_microseconds(),
        peak_memory,
    }))
}

/// Asks for one SIGIO when a file in `dir` is next written. Unlike inotify,
/// this draws on no quota, of which a user has only 128 by default.
pub fn notify_on_write(dir: BorrowedFd) -> nix::Result<()> {
    const DN_MODIFY: libc::c_int = 2;
    // SAFETY: the call takes no pointer.
    Errno::result(unsafe { libc::fcntl(dir.as_raw_fd(), libc::F_NOTIFY, DN_MODIFY) }).map(drop)
}
