//! Files in a directory that a worker can write to. No link that it has put there is followed out.

use crate::if_exists;
use crate::linux::fifo::NO_WAIT;
use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

/// The most that [`Beneath::read`] takes.
const LONGEST: u64 = 256 << 20;

pub struct Beneath(Dir);

impl Beneath {
    /// `top` itself must be out of a worker's reach.
    pub fn top(top: &Path) -> io::Result<Self> {
        Dir::open_ambient_dir(top, cap_std::ambient_authority()).map(Self)
    }

    pub fn folder(&self, name: impl AsRef<Path>) -> io::Result<Self> {
        self.0.open_dir(name).map(Self)
    }

    pub fn names(&self) -> io::Result<Vec<OsString>> {
        self.0.entries()?.map(|entry| Ok(entry?.file_name())).collect()
    }

    /// Refuses anything but a plain file.
    pub fn open(&self, name: impl AsRef<Path>) -> io::Result<File> {
        let file = self.0.open_with(name, OpenOptions::new().read(true).custom_flags(NO_WAIT))?;
        if file.metadata()?.is_file() {
            Ok(file.into_std())
        } else {
            Err(io::Error::other("it is not a plain file"))
        }
    }

    /// `None` if there is no such file.
    pub fn read(&self, name: &str) -> io::Result<Option<Vec<u8>>> {
        let Some(file) = if_exists(self.open(name))? else { return Ok(None) };
        let mut bytes = Vec::new();
        file.take(LONGEST).read_to_end(&mut bytes)?;
        Ok(Some(bytes))
    }

    /// As a new file, whatever had that name.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> io::Result<()> {
        self.remove(name)?;
        self.0
            .open_with(name, OpenOptions::new().write(true).create_new(true))?
            .write_all(content.as_ref())
    }

    /// Writes to a file that is there, which keeps its mode.
    pub fn fill(&self, name: &Path, mut content: impl Read) -> io::Result<()> {
        let mut file =
            self.0.open_with(name, OpenOptions::new().write(true).custom_flags(NO_WAIT))?;
        io::copy(&mut content, &mut file).map(drop)
    }

    /// To the same name in `other`.
    pub fn move_out(&self, name: &Path, other: &Self) -> io::Result<()> {
        other.0.create_dir_all(Path::new(".").join(name.parent().unwrap_or(name)))?;
        self.0.rename(name, &other.0, name)
    }

    pub fn make_folder(&self, name: &str) -> io::Result<()> {
        self.0.create_dir_all(name)
    }

    /// A file, a link or a whole folder, if it is there.
    pub fn remove(&self, name: &str) -> io::Result<()> {
        match if_exists(self.0.symlink_metadata(name))? {
            Some(found) if found.is_dir() => self.0.remove_dir_all(name),
            Some(_) => self.0.remove_file(name),
            None => Ok(()),
        }
    }
}
