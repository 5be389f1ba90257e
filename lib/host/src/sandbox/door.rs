//! The one way from a sandbox to the board.
//!
//! A kb tool inside sends its arguments and its three streams through a socket.
//! The same tool is run outside, as the sandbox's run. It opens no path that it
//! was given: it asks the one inside, which has only the sandbox's rights.

use crate::linux::{self, HeldSignals, Wire};
use kb_board::Exit;
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::{Mutex, OnceLock};

/// Inside, the variable that names the socket.
pub const SOCKET_VARIABLE: &str = "KB_DOOR";
/// Outside, the variable that marks a tool which answers a sandbox. With the value
/// [`WITH_FILES`], the tool has been handed a socket on which to ask for files.
pub const CALL_VARIABLE: &str = "KB_DOOR_CALL";
pub const WITH_FILES: &str = "files";

/// It comes with stdin, stdout, stderr and that socket. The answer is an [`Exit`].
/// Any further message asks the tool to stop.
#[derive(Serialize, Deserialize)]
pub struct Call {
    pub tool: String,
    pub args: Vec<OsString>,
}

#[derive(Serialize, Deserialize)]
struct Wanted {
    path: OsString,
    flags: i32,
}

static FILES: OnceLock<Mutex<Wire>> = OnceLock::new();

/// Whether this process answers a sandbox.
pub fn is_call() -> bool {
    std::env::var_os(CALL_VARIABLE).is_some()
}

/// The first thing that a tool does.
pub fn begin() -> io::Result<()> {
    if std::env::var_os(CALL_VARIABLE).is_some_and(|value| value == WITH_FILES) {
        _ = FILES.set(Mutex::new(Wire(linux::take_socket()?.into())));
    }
    Ok(())
}

/// Opens a file that a caller has named, with that caller's rights.
pub fn open(path: &Path, flags: i32) -> io::Result<File> {
    if !is_call() {
        return open_here(path, flags);
    }
    let files = FILES.get().and_then(|files| files.lock().ok());
    let files =
        files.ok_or_else(|| io::Error::other("this tool has no way to the sandbox's files"))?;
    files.send(&Wanted { path: path.into(), flags }, &[])?;
    let (error, mut fds): (i32, _) = files.receive()?;
    fds.pop().map(File::from).ok_or(io::Error::from_raw_os_error(error))
}

fn open_here(path: &Path, flags: i32) -> io::Result<File> {
    File::options().read(true).custom_flags(flags).open(path)
}

/// Has `tool` run outside with this process's arguments, and waits for its end.
pub fn call(socket: &Path, tool: &str) -> io::Result<Exit> {
    let signals = HeldSignals::hold()?;
    let door = Wire(UnixStream::connect(socket)?);
    let (files, theirs) = Wire::pair()?;
    let call = Call { tool: tool.into(), args: std::env::args_os().skip(1).collect() };
    door.send(
        &call,
        &[io::stdin().as_fd(), io::stdout().as_fd(), io::stderr().as_fd(), theirs.as_fd()],
    )?;
    std::thread::spawn(move || serve_files(&files));
    loop {
        linux::wait_readable(&[door.as_fd(), signals.as_fd()], None);
        if signals.pending().any(|caught| caught.is_deadly()) {
            _ = door.send(&(), &[]);
        }
        if linux::wait_readable(&[door.as_fd()], Some(Default::default())) {
            return Ok(door.receive()?.0);
        }
    }
}

fn serve_files(files: &Wire) -> io::Result<()> {
    loop {
        let (Wanted { path, flags }, _) = files.receive()?;
        match open_here(path.as_ref(), flags) {
            Ok(file) => files.send(&0, &[file.as_fd()])?,
            Err(why) => files.send(&why.raw_os_error().unwrap_or_default(), &[])?,
        }
    }
}
