//! Named pipes. No call waits on one, unless it says so.

use nix::fcntl::{SpliceFFlags, splice};
use nix::{errno::Errno, libc::O_NONBLOCK, sys::stat::Mode};
use std::fs::File;
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

fn make(path: &Path) -> io::Result<()> {
    match nix::unistd::mkfifo(path, Mode::S_IRUSR | Mode::S_IWUSR) {
        Ok(()) | Err(Errno::EEXIST) => Ok(()),
        Err(why) => Err(why.into()),
    }
}

/// Makes the pipe, and opens it both ways. A write waits while it is full.
pub fn make_waiting(path: &Path) -> io::Result<File> {
    make(path)?;
    File::options().read(true).write(true).open(path)
}

pub fn open_to_read(path: &Path) -> io::Result<File> {
    File::options().read(true).custom_flags(O_NONBLOCK).open(path)
}

/// Moves what the pipe holds to the end of a file, in one step. It gives 0 if the pipe has ended.
pub fn append_to(pipe: &File, file: &File) -> io::Result<usize> {
    const LARGEST_PIPE: usize = 1 << 20;
    let mut end = file.metadata()?.len() as i64;
    let flags = SpliceFFlags::SPLICE_F_NONBLOCK;
    let moved = splice(pipe, None, file, Some(&mut end), LARGEST_PIPE, flags)?;
    if moved > 0 {
        // Before Linux 6.5, a splice wakes nobody who watches the file.
        _ = file.set_modified(std::time::SystemTime::now());
    }
    Ok(moved)
}

/// Makes the pipe if it is not there, and opens it to read.
pub fn listen(path: &Path) -> io::Result<File> {
    make(path)?;
    // With a writer of our own, the pipe never reads as ended.
    File::options().read(true).write(true).custom_flags(O_NONBLOCK).open(path)
}

/// Opens the pipe to write, which fails unless somebody listens.
pub fn connect(path: &Path) -> io::Result<File> {
    File::options().write(true).custom_flags(O_NONBLOCK).open(path)
}

/// The flag with which opening a FIFO does not wait for its other end.
pub const NO_WAIT: i32 = nix::libc::O_NONBLOCK;
