//! Making one folder the same as another, by copying only what differs.
//!
//! Builds go by the times of files, so those are copied too. No process may be at work in either folder.

use crate::{if_exists, remove_whole};
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use std::collections::HashSet;
use std::fs::{self, File, FileTimes, Metadata, Permissions};
use std::hash::{Hash, Hasher};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::Path;

/// The files of a checkout that are known to be the same as their copies. Each is known by its
/// path, its inode and its time of change, which no program can set.
#[derive(Default, Serialize, Deserialize)]
pub struct Unchanged(HashSet<u64>);

/// Brings `copy` up to date.
pub fn save(checkout: &Path, copy: &Path, known: &Unchanged) -> Result<Unchanged> {
    Mirror { known, found: Unchanged::default(), is_saving: true }.run(checkout, copy)
}

/// Undoes all that has been done to `checkout` since it was saved.
pub fn restore(checkout: &Path, copy: &Path, known: &Unchanged) -> Result<Unchanged> {
    Mirror { known, found: Unchanged::default(), is_saving: false }.run(copy, checkout)
}

pub fn copy_folder(from: &Path, to: &Path) -> Result<()> {
    save(from, to, &Unchanged::default()).map(drop)
}

struct Mirror<'a> {
    known: &'a Unchanged,
    found: Unchanged,
    is_saving: bool,
}

impl Mirror<'_> {
    fn run(mut self, from: &Path, to: &Path) -> Result<Unchanged> {
        self.entry(from, to).with_context(|| format!("cannot copy {}", from.display()))?;
        Ok(self.found)
    }

    fn entry(&mut self, from: &Path, to: &Path) -> Result<()> {
        let (wanted, present) = (from.symlink_metadata()?, if_exists(to.symlink_metadata())?);
        if wanted.is_dir() {
            return self.folder(from, to, &wanted, present.filter(Metadata::is_dir));
        }
        let own = if self.is_saving { from } else { to };
        let mark =
            |present: &Metadata| fingerprint(own, if self.is_saving { &wanted } else { present });
        if let Some(mark) = present.as_ref().map(mark).filter(|mark| self.known.0.contains(mark)) {
            self.found.0.insert(mark);
            return Ok(());
        }
        remove_whole(to)?;
        if wanted.is_symlink() {
            symlink(from.read_link()?, to)?;
        } else if wanted.is_file() {
            let mut file = File::create_new(to)?;
            std::io::copy(&mut File::open(from)?, &mut file)?;
            file.set_times(FileTimes::new().set_modified(wanted.modified()?))?;
            file.set_permissions(wanted.permissions())?;
        } else {
            return Ok(());
        }
        let mark = mark(&to.symlink_metadata()?);
        self.found.0.insert(mark);
        Ok(())
    }

    fn folder(
        &mut self,
        from: &Path,
        to: &Path,
        wanted: &Metadata,
        present: Option<Metadata>,
    ) -> Result<()> {
        const OWNERS: u32 = 0o700;
        match present {
            Some(present) if present.mode() & OWNERS == OWNERS => {}
            Some(_) => fs::set_permissions(to, Permissions::from_mode(OWNERS))?,
            None => {
                remove_whole(to)?;
                fs::create_dir(to)?;
            }
        }
        let names = |folder: &Path| -> Result<HashSet<_>> {
            folder.read_dir()?.map(|entry| Ok(entry?.file_name())).collect()
        };
        let names_wanted = names(from)?;
        for name in names(to)?.difference(&names_wanted) {
            remove_whole(&to.join(name))?;
        }
        for name in names_wanted {
            self.entry(&from.join(&name), &to.join(&name))?;
        }
        let now = to.symlink_metadata()?;
        if (now.modified()?, now.mode()) != (wanted.modified()?, wanted.mode()) {
            File::open(to)?.set_times(FileTimes::new().set_modified(wanted.modified()?))?;
            fs::set_permissions(to, wanted.permissions())?;
        }
        Ok(())
    }
}

fn fingerprint(path: &Path, found: &Metadata) -> u64 {
    let mut hash = fnv::FnvHasher::default();
    (path, found.ino(), found.len(), found.ctime(), found.ctime_nsec()).hash(&mut hash);
    hash.finish()
}
