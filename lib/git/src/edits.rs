//! Making a tree that is another with some of its files replaced.

use crate::conflict::index_record;
use crate::{Entry, Git};
use anyhow::Result;
use std::collections::BTreeMap;
use std::path::PathBuf;

#[derive(Debug, Clone, PartialEq)]
pub enum Edit {
    /// The path gets this entry, or is removed.
    Entry(Option<Entry>),
    Content {
        mode: String,
        bytes: Vec<u8>,
    },
}

pub type Edits = BTreeMap<PathBuf, Edit>;

impl Git {
    /// Returns the new tree.
    pub fn edited(&self, tree: &str, edits: &Edits) -> Result<String> {
        let (git, _index) = self.writing()?.with_new_index()?;
        git.run(["read-tree", tree])?;
        let mut records = Vec::new();
        for (path, edit) in edits {
            let entry = match edit {
                Edit::Entry(Some(entry)) => entry.clone(),
                Edit::Entry(None) => Entry { mode: "0".into(), id: "0".repeat(tree.len()) },
                Edit::Content { mode, bytes } => {
                    let id = git.feed(["hash-object", "-w", "--stdin"], bytes)?;
                    Entry { mode: mode.clone(), id }
                }
            };
            records.extend(index_record(&entry, 0, path));
        }
        git.feed(["update-index", "-z", "--index-info"], records)?;
        git.run(["write-tree"])
    }
}
