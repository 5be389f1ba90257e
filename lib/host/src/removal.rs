//! Deleting a folder so that it is whole or gone, wherever that is cut off.

use crate::if_exists;
use anyhow::{Context, Result};
use std::collections::BTreeSet;
use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

const TRASH: &str = ".trash-";

/// Where what is left of `path` lies, if its deletion was cut off.
pub fn trash_of(path: &Path) -> PathBuf {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    path.with_file_name(format!("{TRASH}{}", name.trim_start_matches(TRASH)))
}

/// A file, or a folder with all that is in it, if it is there.
pub fn remove_whole(path: &Path) -> Result<()> {
    let mut trash = Trash::default();
    trash.take(path)?;
    trash.empty()
}

/// Folders that have been renamed, and are still to be deleted.
#[derive(Default)]
pub struct Trash(Vec<PathBuf>);

impl Trash {
    /// Afterwards nothing is at `path`. A file is deleted at once.
    pub fn take(&mut self, path: &Path) -> Result<()> {
        let mut take = || {
            let trash = trash_of(path);
            remove_at_once(&trash)?;
            match if_exists(path.symlink_metadata())? {
                Some(found) if found.is_dir() => {
                    fs::rename(path, &trash).map(|()| self.0.push(trash))
                }
                Some(_) => fs::remove_file(path),
                None => Ok(()),
            }
        };
        take().with_context(|| format!("cannot delete {}", path.display()))
    }

    /// The new names are synced first, so that a power cut cannot bring back half of a folder.
    pub fn empty(self) -> Result<()> {
        for folder in BTreeSet::from_iter(self.0.iter().filter_map(|path| path.parent())) {
            File::open(folder)?.sync_all()?;
        }
        let results = Vec::from_iter(self.0.iter().map(|path| {
            remove_at_once(path).with_context(|| format!("cannot delete {}", path.display()))
        }));
        results.into_iter().collect()
    }
}

/// As [`remove_whole`], for a folder that may as well be left half deleted.
pub fn remove_at_once(trash: &Path) -> std::io::Result<()> {
    if if_exists(fs::remove_dir_all(trash)).is_err() {
        unlock_folders(trash);
        fs::remove_dir_all(trash)?;
    }
    Ok(())
}

/// Builds leave read-only folders, from which nothing can be deleted. No link is followed.
pub fn unlock_folders(top: &Path) {
    let mut open = vec![top.to_owned()];
    while let Some(path) = open.pop() {
        if path.symlink_metadata().is_ok_and(|found| found.is_dir()) {
            _ = fs::set_permissions(&path, Permissions::from_mode(0o700));
            open.extend(path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()));
        }
    }
}
