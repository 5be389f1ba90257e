//! Reading trees and their files.

use crate::Git;
use crate::command::checked;
use anyhow::Result;
use std::collections::{BTreeMap, HashSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Entry {
    pub mode: String,
    pub id: String,
}

impl Entry {
    /// `None` for the zeroes by which git shows that there is none.
    fn of(mode: &str, id: &str) -> Option<Self> {
        (mode != "000000").then(|| Self { mode: mode.into(), id: id.into() })
    }

    pub fn is_file(&self) -> bool {
        self.mode.starts_with("100")
    }

    pub fn is_submodule(&self) -> bool {
        self.mode == "160000"
    }
}

/// One path in two trees.
#[derive(Debug, PartialEq)]
pub struct Difference {
    pub old: Option<Entry>,
    pub new: Option<Entry>,
}

/// Splits a record of git's that has words, a tab and a path.
pub(crate) fn words_and_path(record: &[u8]) -> Option<(Vec<&str>, PathBuf)> {
    let tab = record.iter().position(|&byte| byte == b'\t')?;
    let words = str::from_utf8(&record[..tab]).ok()?.split(' ').collect();
    Some((words, OsStr::from_bytes(&record[tab + 1..]).into()))
}

pub(crate) fn is_binary(content: &[u8]) -> bool {
    content.contains(&0)
}

/// Without their ends, which a merge may change.
pub(crate) fn lines(content: &[u8]) -> impl Iterator<Item = &[u8]> {
    content.split_inclusive(|&byte| byte == b'\n').map(bare)
}

/// A line without its end.
pub(crate) fn bare(line: &[u8]) -> &[u8] {
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    line.strip_suffix(b"\r").unwrap_or(line)
}

pub(crate) fn line_set(content: &[u8]) -> HashSet<&[u8]> {
    lines(content).collect()
}

impl Git {
    pub fn entries(&self, tree: &str) -> Result<BTreeMap<PathBuf, Entry>> {
        let listing = checked(self.output(["ls-tree", "-r", "-z", "--full-tree", tree])?)?.stdout;
        let read = |record| {
            let (words, path) = words_and_path(record)?;
            Some((path, Entry::of(words.first()?, words.get(2)?)?))
        };
        Ok(listing.split(|&byte| byte == 0).filter_map(read).collect())
    }

    /// A renamed file is one that has gone and one that is new.
    pub fn differences(&self, from: &str, to: &str) -> Result<BTreeMap<PathBuf, Difference>> {
        if from == to {
            return Ok(BTreeMap::new());
        }
        let flags = ["--raw", "--no-renames", "--no-abbrev", "--ignore-submodules=none", "-z"];
        let fields = self.paths(["diff-tree", "-r"].into_iter().chain(flags).chain([from, to]))?;
        let read = |pair: &[PathBuf]| {
            let words: Vec<_> = pair[0].to_str()?.strip_prefix(':')?.split(' ').collect();
            let [old_mode, new_mode, old_id, new_id, _] = words[..] else { return None };
            let (old, new) = (Entry::of(old_mode, old_id), Entry::of(new_mode, new_id));
            Some((pair[1].clone(), Difference { old, new }))
        };
        Ok(fields.chunks_exact(2).filter_map(read).collect())
    }

    pub(crate) fn blob(&self, id: &str) -> Result<Vec<u8>> {
        Ok(checked(self.output(["cat-file", "blob", id])?)?.stdout)
    }

    /// Nothing for no entry, and for a submodule the id of its commit.
    pub(crate) fn content(&self, entry: Option<&Entry>) -> Result<Vec<u8>> {
        match entry {
            None => Ok(Vec::new()),
            Some(link) if link.is_submodule() => {
                Ok(format!("Subproject commit {}", link.id).into())
            }
            Some(entry) => self.blob(&entry.id),
        }
    }
}
