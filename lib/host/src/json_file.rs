//! A JSON file that is replaced whole, so that a reader never sees half of it.

use crate::files::{if_exists, read_if_exists, unreadable};
use anyhow::{Context, Result};
use kb_board::store::FORMAT;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

pub struct JsonFile<T>(PathBuf, std::marker::PhantomData<T>);

impl<T> JsonFile<T> {
    pub fn at(path: PathBuf) -> Self {
        Self(path, std::marker::PhantomData)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl<T: Serialize + DeserializeOwned> JsonFile<T> {
    /// `None` if it is missing, or was torn by a power cut, which leaves a file
    /// cut short or with zeroes in it. Anything else that cannot be read is an error.
    pub fn read(&self) -> kb_board::Result<Option<T>> {
        read_if_exists(&self.0)?.map_or(Ok(None), |bytes| self.parse(&bytes))
    }

    /// As [`JsonFile::read`], for a file that has the board's format as its `version`.
    pub(crate) fn read_versioned(&self) -> kb_board::Result<Option<T>> {
        #[derive(Deserialize)]
        struct Head {
            version: Option<u32>,
        }
        let Some(bytes) = read_if_exists(&self.0)? else { return Ok(None) };
        let Some(Head { version }) = self.parse(&bytes)? else { return Ok(None) };
        match version {
            Some(FORMAT) => self.parse(&bytes),
            Some(version) if version > FORMAT => {
                Err(unreadable(&self.0, format!("it has version {version}; upgrade kb")))
            }
            _ => Err(unreadable(&self.0, "an earlier release of kb wrote it")),
        }
    }

    fn parse<V: DeserializeOwned>(&self, bytes: &[u8]) -> kb_board::Result<Option<V>> {
        match serde_json::from_slice(bytes) {
            Ok(value) => Ok(Some(value)),
            Err(why) if why.is_eof() || bytes.contains(&0) => Ok(None),
            Err(why) => Err(unreadable(&self.0, why)),
        }
    }

    pub fn write(&self, value: &T) -> Result<()> {
        self.replace(value, false)
    }

    /// As [`JsonFile::write`], for what must outlast a power cut.
    pub fn write_synced(&self, value: &T) -> Result<()> {
        self.replace(value, true)
    }

    fn replace(&self, value: &T, sync: bool) -> Result<()> {
        let dir = self.0.parent().unwrap_or(&self.0);
        let replace = || {
            let mut draft = tempfile::NamedTempFile::new_in(dir)?;
            draft.write_all(&serde_json::to_vec(value)?)?;
            if sync {
                draft.as_file().sync_all()?;
            }
            draft.persist(&self.0)?;
            if sync { File::open(dir)?.sync_all() } else { Ok(()) }
        };
        replace().with_context(|| format!("cannot write {}", self.0.display()))
    }

    pub fn remove(&self) -> io::Result<()> {
        if_exists(fs::remove_file(&self.0)).map(drop)
    }
}
