//! Git LFS reads the repository's store by itself, but writes to the clone's.

use crate::git::Git;
use crate::{Beneath, if_exists};
use anyhow::Result;
use ring::digest::{Context, SHA256};
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::path::Path;

/// Each is two folders down, and is named by its SHA-256.
const DEPTH: usize = 2;

pub fn return_large_files(repo: &Git, clone: &Path) -> Result<()> {
    match if_exists(super::git_dir(clone)?.folder("lfs/objects"))? {
        Some(store) => copy_missing(&store, &repo.common_dir()?.join("lfs/objects"), 0),
        None => Ok(()),
    }
}

fn copy_missing(from: &Beneath, to: &Path, depth: usize) -> Result<()> {
    for name in from.names()? {
        let target = to.join(&name);
        if depth < DEPTH {
            from.folder(&name).map_or(Ok(()), |inner| copy_missing(&inner, &target, depth + 1))?;
        } else if !target.exists()
            && let Ok(file) = from.open(&name)
        {
            copy_if_true(file, to, &target)?;
        }
    }
    Ok(())
}

/// It appears whole or not at all, and only if it is what its name says.
fn copy_if_true(file: File, folder: &Path, target: &Path) -> Result<()> {
    fs::create_dir_all(folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    let mut file = BufReader::with_capacity(1 << 16, file);
    let mut hash = Context::new(&SHA256);
    while let chunk @ [_, ..] = file.fill_buf()? {
        hash.update(chunk);
        draft.write_all(chunk)?;
        let length = chunk.len();
        file.consume(length);
    }
    let name: String = hash.finish().as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
    if target.ends_with(name) {
        draft.as_file().sync_all()?;
        draft.persist(target)?;
    }
    Ok(())
}
