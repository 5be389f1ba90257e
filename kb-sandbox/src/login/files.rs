//! What a sandbox may do in the folder of the user's login.
//!
//! It can make, replace and remove plain files and empty folders that have one of the login's
//! names. It can make no link, so no name leads anywhere else.

use crate::keys::KeysInLogin;
use kb_board::names_variable;
use kb_host::linux::fifo::NO_WAIT;
use std::ffi::{OsStr, OsString};
use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt};
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// No login is as long.
const LONGEST: u64 = 1 << 20;

pub struct Files {
    login: PathBuf,
    beside: Vec<String>,
    keys: Mutex<KeysInLogin>,
}

impl Files {
    pub fn new(login: PathBuf, beside: Vec<String>, keys: KeysInLogin) -> Self {
        Self { login, beside, keys: Mutex::new(keys) }
    }

    fn keys(&self) -> MutexGuard<'_, KeysInLogin> {
        self.keys.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn folder(&self) -> PathBuf {
        self.login.with_file_name("")
    }

    /// The user's login may be a link, as into a folder of dotfiles.
    fn path_of(&self, name: &OsStr) -> io::Result<PathBuf> {
        if Some(name) == self.login.file_name() {
            return Ok(self.login.canonicalize().unwrap_or(self.login.clone()));
        }
        let is_listed =
            |name: &str| self.beside.iter().any(|pattern| names_variable(pattern, name));
        let name = name.to_str().filter(|name| is_listed(name));
        Ok(self.login.with_file_name(name.ok_or(ErrorKind::PermissionDenied)?))
    }

    pub fn names(&self) -> io::Result<Vec<(OsString, bool)>> {
        let entries = self.folder().read_dir()?.flatten();
        let shown = entries.filter(|entry| self.path_of(&entry.file_name()).is_ok());
        Ok(shown.map(|entry| (entry.file_name(), entry.path().is_dir())).collect())
    }

    pub fn open(&self, name: &OsStr) -> io::Result<File> {
        let path = self.path_of(name).map_err(|_| ErrorKind::NotFound)?;
        let open =
            |writes| File::options().read(true).write(writes).custom_flags(NO_WAIT).open(&path);
        open(true).or_else(|_| open(false))
    }

    pub fn create(&self, name: &OsStr) -> io::Result<File> {
        File::options()
            .read(true)
            .write(true)
            .create_new(true)
            .mode(0o600)
            .open(self.path_of(name)?)
    }

    pub fn make_folder(&self, name: &OsStr) -> io::Result<File> {
        DirBuilder::new().mode(0o700).create(self.path_of(name)?)?;
        self.open(name)
    }

    pub fn remove_file(&self, name: &OsStr) -> io::Result<()> {
        fs::remove_file(self.path_of(name)?)
    }

    pub fn remove_folder(&self, name: &OsStr) -> io::Result<()> {
        fs::remove_dir(self.path_of(name)?)
    }

    pub fn rename(&self, from: &OsStr, to: &OsStr) -> io::Result<()> {
        fs::rename(self.path_of(from)?, self.path_of(to)?)
    }

    /// The whole file, as the sandbox sees it.
    pub fn read(&self, file: &File) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; file.metadata()?.len().min(LONGEST) as usize];
        let length = file.read_at(&mut bytes, 0)?;
        bytes.truncate(length);
        self.keys().hide(bytes)
    }

    /// Writes `data` at `offset` of what the sandbox sees, and with `ends` cuts the file off after it.
    /// The whole file is written anew, so that no part of a key can be uncovered.
    pub fn write(&self, file: &File, offset: u64, data: &[u8], ends: bool) -> io::Result<()> {
        let end = offset.saturating_add(data.len() as u64);
        if end > LONGEST {
            return Err(ErrorKind::FileTooLarge.into());
        }
        let mut bytes = self.read(file)?;
        bytes.resize(if ends { end as usize } else { bytes.len().max(end as usize) }, 0);
        bytes[offset as usize..end as usize].copy_from_slice(data);
        let bytes = self.keys().restore(bytes);
        if bytes.len() as u64 > LONGEST {
            return Err(ErrorKind::FileTooLarge.into());
        }
        file.write_all_at(&bytes, 0)?;
        file.set_len(bytes.len() as u64)
    }
}
