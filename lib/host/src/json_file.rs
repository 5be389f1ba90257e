//! A JSON file that is replaced whole, so that a reader never sees half of it.

use crate::files::if_exists;
use anyhow::{Context, Result};
use serde::{Serialize, de::DeserializeOwned};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

pub struct JsonFile<T>(PathBuf, std::marker::PhantomData<T>);

impl<T> JsonFile<T> {
    pub(crate) fn at(path: PathBuf) -> Self {
        Self(path, std::marker::PhantomData)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl<T: Serialize + DeserializeOwned> JsonFile<T> {
    /// `None` if it is missing, or was torn by a power cut.
    pub fn read(&self) -> Option<T> {
        serde_json::from_slice(&fs::read(&self.0).ok()?).ok()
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
            sync.then(|| draft.as_file().sync_all()).transpose()?;
            draft.persist(&self.0)?;
            sync.then(|| File::open(dir)?.sync_all()).transpose()
        };
        replace().map(drop).with_context(|| format!("cannot write {}", self.0.display()))
    }

    pub fn remove(&self) -> io::Result<()> {
        if_exists(fs::remove_file(&self.0)).map(drop)
    }
}
