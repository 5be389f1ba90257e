//! Keeping what a log held when a step empties it, as `echo x >/dev/stderr` does.
//!
//! A log is a plain file, so that output outlives every process of the run and no
//! worker waits for a reader. To open it again by name, though, truncates it. So the
//! supervisor remembers the end of what it has seen, puts that aside when it finds
//! it gone, and joins the pieces, with a mark at each gap, when the step has ended.

use kb_board::bounds;
use kb_host::{if_exists, linux};
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::PathBuf;

const GAP: &str = "[kb: the log was emptied here, as by `>/dev/stderr`, so output may be missing; `>&2` keeps it]\n";

/// Blocks that are set aside for a log. Truncation frees them, which betrays it
/// even if it came before the supervisor saw a single byte.
const RESERVED: u64 = 16 << 10;

/// A step that does nothing else must not fill the disk.
const MOST_ASIDE: u64 = 16 << 20;

pub struct WatchedLog {
    path: PathBuf,
    file: File,
    /// The last bytes that were seen, and where they began.
    seen: Vec<u8>,
    start: u64,
    is_reserved: bool,
}

impl WatchedLog {
    pub fn open(path: PathBuf) -> io::Result<Self> {
        let file = File::options().read(true).append(true).create(true).open(&path)?;
        let mut log = Self { path, file, seen: Vec::new(), start: 0, is_reserved: false };
        log.reserve()?;
        log.look()?;
        Ok(log)
    }

    /// Not every file system can.
    fn reserve(&mut self) -> io::Result<()> {
        self.is_reserved = linux::reserve(&self.file, RESERVED).is_ok() && self.has_reserve()?;
        Ok(())
    }

    fn has_reserve(&self) -> io::Result<bool> {
        Ok(self.file.metadata()?.blocks() * 512 >= RESERVED)
    }

    pub fn look(&mut self) -> io::Result<()> {
        let is_whole = self.read(self.start, self.seen.len())? == self.seen;
        if !is_whole || (self.is_reserved && !self.has_reserve()?) {
            self.put_aside()?;
            self.reserve()?;
        }
        self.start = self.file.metadata()?.len().saturating_sub(bounds::TAIL as u64);
        self.seen = self.read(self.start, bounds::TAIL)?;
        Ok(())
    }

    fn read(&self, start: u64, most: usize) -> io::Result<Vec<u8>> {
        let left = self.file.metadata()?.len().saturating_sub(start);
        let mut bytes = vec![0; most.min(left as usize)];
        let length = self.file.read_at(&mut bytes, start)?;
        bytes.truncate(length);
        Ok(bytes)
    }

    fn aside(&self) -> PathBuf {
        self.path.with_extension("earlier")
    }

    fn put_aside(&self) -> io::Result<()> {
        let mut aside = File::options().append(true).create(true).open(self.aside())?;
        if aside.metadata()?.len() > MOST_ASIDE {
            return Ok(());
        }
        let line_end: &[u8] =
            if self.seen.last().is_none_or(|&last| last == b'\n') { b"" } else { b"\n" };
        aside.write_all(&[&self.seen, line_end, GAP.as_bytes()].concat())
    }

    /// No process of the step may be left.
    pub fn finish(mut self) -> io::Result<()> {
        self.look()?;
        let Some(mut aside) = if_exists(File::options().append(true).open(self.aside()))? else {
            // This gives the reserved blocks back.
            return self.file.set_len(self.file.metadata()?.len());
        };
        io::copy(&mut self.file, &mut aside)?;
        fs::rename(self.aside(), &self.path)
    }
}
