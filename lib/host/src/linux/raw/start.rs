//! Starting a step's first process without a copy of this one.
//!
//! `Command` must fork if anything is to be done before `exec`, and that costs a tenth of a
//! short run. Here the child borrows this process's memory, as under `posix_spawn`, and this
//! thread sleeps until the child has called `exec`. So the child makes system calls only.

use super::{put_on, stand_apart};
use crate::linux::Mark;
use nix::errno::Errno;
use nix::libc::{self, c_char, c_int, c_void};
use nix::sys::signal::{SigSet, SigmaskHow};
use std::collections::BTreeMap;
use std::ffi::{CString, OsStr, OsString};
use std::fs::{self, File};
use std::io::Write;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::process::Command;
use std::{env, io, ptr};

/// The child's stack, besides room for a copy of the list of arguments.
const STACK_BYTES: usize = 64 << 10;

/// What a process starts with, besides what its `Command` says.
pub struct Setting {
    /// Its stdin, stdout and stderr.
    pub streams: [File; 3],
    pub mark: Mark,
    /// The `cgroup.procs` of its control group.
    pub group: Option<File>,
    /// The process writes its own pid here before it takes the mark, as one line of a fixed width.
    pub pid_file: Option<File>,
}

struct Child<'a> {
    setting: &'a Setting,
    directory: Option<CString>,
    /// Where the program may be, in the order of `PATH`.
    places: Vec<CString>,
    arguments: Vec<*const c_char>,
    variables: Vec<*const c_char>,
    failure: Option<io::Error>,
}

/// Starts the program, arguments, variables and directory of `command` in a new session, with
/// default signal handling and no descriptors but its three streams. Returns its pid.
pub fn start_detached(command: &Command, setting: &Setting) -> io::Result<i32> {
    let environment = environment_of(command);
    let arguments = c_strings([command.get_program()].into_iter().chain(command.get_args()))?;
    let variables =
        c_strings(environment.iter().map(|(name, value)| [&**name, value].join(OsStr::new("="))))?;
    let mut child = Child {
        setting,
        directory: c_strings(command.get_current_dir())?.pop(),
        places: places_of(command.get_program(), environment.get(OsStr::new("PATH")))?,
        arguments: pointers(&arguments),
        variables: pointers(&variables),
        failure: None,
    };
    let mut stack = Vec::<u128>::with_capacity(STACK_BYTES / size_of::<u128>() + arguments.len());
    // The child's peak memory starts from ours, which must not be that of an earlier run.
    _ = fs::write("/proc/self/clear_refs", "5");

    // No handler of ours may run in the child.
    let mask = SigSet::all().thread_swap_mask(SigmaskHow::SIG_SETMASK)?;
    // SAFETY: the stack and `child` outlive the child's use of them, since this call waits for that.
    let pid = Errno::result(unsafe {
        libc::clone(
            run_child,
            stack.spare_capacity_mut().as_mut_ptr_range().end.cast(),
            libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD,
            (&raw mut child).cast(),
        )
    });
    mask.thread_set_mask()?;
    let pid = pid?;
    let Some(failure) = child.failure else { return Ok(pid) };
    _ = nix::sys::wait::waitpid(nix::unistd::Pid::from_raw(pid), None);
    Err(failure)
}

extern "C" fn run_child(child: *mut c_void) -> c_int {
    // SAFETY: it is the `Child` that `clone` was given, and its owner sleeps.
    let child = unsafe { &mut *child.cast::<Child>() };
    child.failure = Some(match child.prepare() {
        Ok(()) => child.exec().into(),
        Err(why) => why,
    });
    127
}

impl Child<'_> {
    fn prepare(&self) -> io::Result<()> {
        if let Some(file) = &self.setting.pid_file {
            let mut line = [b' '; 12];
            _ = writeln!(&mut line[..], "{:>11}", nix::unistd::getpid().as_raw());
            // A full disk must not keep a step from starting.
            _ = file.write_at(&line, 0);
        }
        put_on(self.setting.mark)?;
        if let Some(group) = &self.setting.group {
            nix::unistd::write(group, b"0")?;
        }
        for (stream, number) in self.setting.streams.iter().zip(0..) {
            // SAFETY: the child has its own table of descriptors.
            Errno::result(unsafe { libc::dup2(stream.as_raw_fd(), number) })?;
        }
        if let Some(directory) = &self.directory {
            nix::unistd::chdir(directory.as_c_str())?;
        }
        stand_apart()
    }

    /// It returns only if no place has a program that can be run, and then says why.
    fn exec(&self) -> Errno {
        let mut failure = Errno::ENOENT;
        for place in &self.places {
            // Unlike `execve`, this gives a script with no `#!` line to the shell.
            // SAFETY: each list ends with a null, and its strings are alive.
            unsafe {
                libc::execvpe(place.as_ptr(), self.arguments.as_ptr(), self.variables.as_ptr())
            };
            match Errno::last() {
                Errno::ENOENT | Errno::ENOTDIR | Errno::ESTALE => {}
                Errno::EACCES => failure = Errno::EACCES,
                other => return other,
            }
        }
        failure
    }
}

fn environment_of(command: &Command) -> BTreeMap<OsString, OsString> {
    let mut variables: BTreeMap<_, _> = env::vars_os().collect();
    for (name, value) in command.get_envs() {
        match value {
            Some(value) => variables.insert(name.into(), value.into()),
            None => variables.remove(name),
        };
    }
    variables
}

/// Each has a slash, so that `execvpe` does not search our own `PATH`.
fn places_of(program: &OsStr, search_path: Option<&OsString>) -> io::Result<Vec<CString>> {
    if program.is_empty() || program.as_bytes().contains(&b'/') {
        return c_strings([program]);
    }
    let folders = env::split_paths(search_path.map_or(OsStr::new("/bin:/usr/bin"), |path| path));
    c_strings(folders.map(|folder| std::path::Path::new(".").join(folder).join(program)))
}

fn c_strings(texts: impl IntoIterator<Item = impl AsRef<OsStr>>) -> io::Result<Vec<CString>> {
    texts.into_iter().map(|text| Ok(CString::new(text.as_ref().as_bytes())?)).collect()
}

fn pointers(strings: &[CString]) -> Vec<*const c_char> {
    strings.iter().map(|string| string.as_ptr()).chain([ptr::null()]).collect()
}
