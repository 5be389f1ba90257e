//! Small helpers for files and directories.

use crate::linux::fifo::NO_WAIT;
use std::fs::{DirBuilder, File};
use std::io::{self, Read};
use std::os::unix::fs::{DirBuilderExt, FileTypeExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

/// Turns "no such file" into `None`, and leaves other errors.
pub fn if_exists<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// Makes a directory and its parents, for the owner alone.
pub fn private_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Whether we made the thing, as opposed to someone else just before us.
pub(crate) fn is_newly_made<T>(result: io::Result<T>) -> io::Result<bool> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(false),
        other => other.map(|_| true),
    }
}

/// A file's bytes, or `None` if there is no such file.
pub fn read_if_exists(path: &Path) -> kb_board::Result<Option<Vec<u8>>> {
    if_exists(read_plain(path, usize::MAX)).map_err(|why| unreadable(path, why))
}

/// For a file that kb looks for by itself. A pipe in its place is refused, as to
/// read it could wait for ever, and so is one of more than `most` bytes.
pub fn read_plain(path: &Path, most: usize) -> io::Result<Vec<u8>> {
    let file = File::options().read(true).custom_flags(NO_WAIT).open(path)?;
    let found = file.metadata()?;
    if found.file_type().is_fifo() {
        return Err(io::Error::other("it is a pipe, and must be a plain file"));
    }
    let mut bytes = Vec::with_capacity(most.min(found.len() as usize));
    if file.take((most as u64).saturating_add(1)).read_to_end(&mut bytes)? > most {
        let limit = kb_board::limits::Size(most as u64);
        return Err(io::Error::other(format!("it is over its limit of {limit}")));
    }
    Ok(bytes)
}

pub(crate) fn unreadable(path: &Path, why: impl ToString) -> kb_board::Error {
    kb_board::Error::Unreadable { path: path.into(), why: why.to_string() }
}

/// A text that changes whenever one of these files is made, changed or removed.
pub fn stamp(files: &[PathBuf]) -> String {
    let state = |file: &PathBuf| {
        let found = file.symlink_metadata().ok()?;
        Some((found.ino(), found.len(), found.ctime(), found.ctime_nsec()))
    };
    kb_board::text::digest(&files.iter().map(state).collect::<Vec<_>>())
}
