//! The files of a change, and the lines that each gains and loses.

use anyhow::Result;
use kb_git::{Blobs, Change, Entry, Git};
use std::collections::HashMap;
use std::path::PathBuf;

/// Only so much of a file is read.
const LONGEST: usize = 64 << 20;

pub struct File {
    pub path: PathBuf,
    /// Its path as text.
    pub name: String,
    pub old: Option<Entry>,
    pub new: Option<Entry>,
}

pub struct Diff {
    pub files: Vec<File>,
    blobs: Blobs,
}

/// A file before and after. A side that has no such file is empty.
#[derive(Default)]
pub struct Texts {
    pub old: String,
    pub new: String,
}

impl Diff {
    pub fn read(repo: &Git, change: &Change) -> Result<Self> {
        Self::of_some(repo, change, |_| true)
    }

    pub fn of_some(repo: &Git, change: &Change, is_wanted: impl Fn(&File) -> bool) -> Result<Self> {
        let mut files = Vec::new();
        for (path, sides) in repo.differences(&change.base, &change.commit)? {
            let name = path.to_string_lossy().into_owned();
            files.push(File { path, name, old: sides.old, new: sides.new });
        }
        files.retain(is_wanted);
        let blobs = repo.blobs(files.iter().flat_map(|file| file.old.iter().chain(&file.new)))?;
        Ok(Self { files, blobs })
    }

    pub fn texts(&self, file: &File) -> Result<Texts> {
        let text = |entry: &Option<Entry>| {
            let bytes = self.blobs.read(entry.as_ref(), LONGEST)?;
            anyhow::Ok(String::from_utf8_lossy(&bytes).into_owned())
        };
        Ok(Texts { old: text(&file.old)?, new: text(&file.new)? })
    }
}

impl File {
    pub fn is_deleted(&self) -> bool {
        self.new.is_none()
    }
}

impl Texts {
    pub fn is_binary(&self) -> bool {
        self.old.contains('\0') || self.new.contains('\0')
    }

    /// A line that has only moved, or been indented, is not among these.
    pub fn added(&self) -> Vec<&str> {
        lines_beyond(&self.new, &self.old)
    }

    pub fn removed(&self) -> Vec<&str> {
        lines_beyond(&self.old, &self.new)
    }
}

/// The lines of `text` that `other` lacks, or has fewer of.
fn lines_beyond<'a>(text: &'a str, other: &str) -> Vec<&'a str> {
    let mut counts = HashMap::<_, isize>::new();
    other.lines().for_each(|line| *counts.entry(line.trim()).or_default() += 1);
    let is_beyond = |line: &&str| match counts.get_mut(*line) {
        Some(count) => {
            *count -= 1;
            *count < 0
        }
        None => true,
    };
    text.lines().map(str::trim).filter(|line| !line.is_empty()).filter(is_beyond).collect()
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Empty if it has none.
pub fn extension(path: &str) -> &str {
    file_name(path).rsplit_once('.').map_or("", |(_, extension)| extension)
}
