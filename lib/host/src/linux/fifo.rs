//! Named pipes on which no call waits.

use nix::{errno::Errno, libc::O_NONBLOCK, sys::stat::Mode};
use std::fs::File;
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

/// Makes the pipe if it is not there, and opens it to read.
pub fn listen(path: &Path) -> io::Result<File> {
    match nix::unistd::mkfifo(path, Mode::S_IRUSR | Mode::S_IWUSR) {
        Ok(()) | Err(Errno::EEXIST) => {}
        Err(why) => return Err(why.into()),
    }
    // With a writer of our own, the pipe never reads as ended.
    File::options().read(true).write(true).custom_flags(O_NONBLOCK).open(path)
}

/// Opens the pipe to write, which fails unless somebody listens.
pub fn connect(path: &Path) -> io::Result<File> {
    File::options().write(true).custom_flags(O_NONBLOCK).open(path)
}

/// The flag with which opening a FIFO does not wait for its other end.
pub const NO_WAIT: i32 = nix::libc::O_NONBLOCK;
