//! The process that moves a step's output from its pipes to its logs.
//!
//! The kernel moves the bytes, so none is ever in this process alone, and it may be killed at any moment.

use anyhow::Result;
use kb_host::linux::{self, HeldSignals, fifo};
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::AsFd;
use std::os::unix::fs::FileExt;
use std::path::Path;

/// The argument that makes this tool a logger. The logs' paths follow it. The
/// pipe for the first is its stdin, and the pipe for a second is its stdout.
pub const ARGUMENT: &str = "--log";

/// One pipe, and the log that it leads to.
pub struct Channel {
    pub pipe: File,
    pub log: File,
}

impl Channel {
    pub fn new(pipe: File, log: &Path) -> io::Result<Self> {
        Ok(Self { pipe, log: File::options().write(true).create(true).truncate(false).open(log)? })
    }

    /// Moves what the pipe holds now, and returns false if nobody can write to it any more.
    /// The caller has the log's lock.
    pub fn advance(&self) -> bool {
        let moved = fifo::append_to(&self.pipe, &self.log).or_else(|why| match why.kind() {
            io::ErrorKind::WouldBlock => Err(why),
            _ => self.copy(),
        });
        !matches!(moved, Ok(0))
    }

    /// For a disk that the kernel cannot move bytes to. What a full one cannot take is dropped, so that the worker runs on.
    fn copy(&self) -> io::Result<usize> {
        let mut bytes = vec![0; 1 << 20];
        let length = (&self.pipe).read(&mut bytes)?;
        _ = self.log.metadata().and_then(|log| self.log.write_all_at(&bytes[..length], log.len()));
        Ok(length)
    }
}

/// Runs until no process has a pipe open for writing.
pub fn run() -> Result<()> {
    // A step that is told to stop still has its last words to say.
    let _signals = HeldSignals::hold()?;
    linux::take_name(c"kb-logger")?;
    let pipes =
        [io::stdin().as_fd().try_clone_to_owned()?, io::stdout().as_fd().try_clone_to_owned()?];
    let mut channels = Vec::new();
    for (pipe, log) in pipes.into_iter().zip(std::env::args_os().skip(2)) {
        let channel = Channel::new(pipe.into(), log.as_ref())?;
        channel.log.lock()?;
        channels.push(channel);
    }
    loop {
        channels.retain(Channel::advance);
        if channels.is_empty() {
            return Ok(());
        }
        linux::wait_readable(&Vec::from_iter(channels.iter().map(|one| one.pipe.as_fd())), None);
    }
}
