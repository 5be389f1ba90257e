//! The forge's latest answers, with which a request can be made conditional or left out.

use anyhow::Result;
use kb_board::time::Time;
use kb_host::{JsonFile, linux};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Duration;

/// A forge's times are in whole seconds, so an answer from the second of a change may lack the next change.
const SETTLING: Duration = Duration::from_secs(2);
/// Should a forge fail to mark a change, it is found this much later.
const LONGEST_UNASKED: Duration = Duration::from_secs(10 * 60);
const LONGEST_KEPT: Duration = Duration::from_secs(60 * 60);

#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    pub body: Value,
    pub etag: Option<String>,
    pub has_next_page: bool,
    /// When the forge last vouched for it, by its own clock and by this host's.
    pub served_at: Time,
    pub asked_at: Time,
    /// Since when this host has had no other answer.
    pub same_since: Time,
}

impl Entry {
    /// Whether it stands, if what it is about was last changed at that time.
    pub fn is_newer_than(&self, changed_at: Time) -> bool {
        self.served_at >= changed_at + SETTLING && self.age() < LONGEST_UNASKED
    }

    fn age(&self) -> Duration {
        linux::now().wall.since(self.asked_at)
    }
}

pub struct Cache {
    file: JsonFile<HashMap<String, Entry>>,
    /// By URL.
    pub entries: HashMap<String, Entry>,
}

impl Cache {
    pub fn read(path: PathBuf) -> Self {
        let file = JsonFile::at(path);
        Self { entries: file.read().ok().flatten().unwrap_or_default(), file }
    }

    pub fn save(mut self) -> Result<()> {
        self.entries.retain(|_, entry| entry.age() < LONGEST_KEPT);
        self.file.write(&self.entries)
    }
}
