//! Reading many files of a repository with one git command.

use crate::{Entry, Git};
use anyhow::{Context, Result};
use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::io::{BufRead, BufReader, Seek};
use std::os::unix::fs::FileExt;

/// They wait in a temporary file, so only the one in hand takes memory.
pub struct Blobs {
    file: File,
    /// The offset and the length of each.
    places: HashMap<String, (u64, usize)>,
}

impl Git {
    /// Submodules are passed over.
    pub fn blobs<'a>(&self, entries: impl IntoIterator<Item = &'a Entry>) -> Result<Blobs> {
        let wanted = entries.into_iter().filter(|entry| !entry.is_submodule());
        let ids = BTreeSet::from_iter(wanted.map(|entry| &entry.id));
        let input: String = ids.iter().map(|id| format!("{id}\n")).collect();
        let mut reader = BufReader::new(self.feed_to_file(&["cat-file", "--batch"], &input)?);
        let mut places = HashMap::new();
        for id in ids {
            let mut header = String::new();
            reader.read_line(&mut header)?;
            let length = header.split_whitespace().nth(2).and_then(|word| word.parse().ok());
            let length: usize =
                length.with_context(|| format!("the repository lacks the file {id}"))?;
            places.insert(id.clone(), (reader.stream_position()?, length));
            reader.seek_relative(length as i64 + 1)?;
        }
        Ok(Blobs { file: reader.into_inner(), places })
    }
}

impl Blobs {
    /// The first `most` bytes of a file that was asked for, and nothing for any other entry.
    pub fn read(&self, entry: Option<&Entry>, most: usize) -> Result<Vec<u8>> {
        let place = entry.and_then(|entry| self.places.get(&entry.id));
        let (offset, length) = place.copied().unwrap_or_default();
        let mut bytes = vec![0; length.min(most)];
        self.file.read_exact_at(&mut bytes, offset)?;
        Ok(bytes)
    }
}
