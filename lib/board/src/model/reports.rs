//! What a worker says of its own run: heartbeats and a verdict.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::{fmt, str::FromStr};

crate::names! {
    /// A reviewer accepts or rejects where a worker completes.
    pub enum VerdictKind { Completed = "completed", Blocked = "blocked", Accepted = "accepted", Rejected = "rejected" }
}

/// What `kb complete` or `kb block` says.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    pub kind: VerdictKind,
    /// The summary, or the reason for blocking.
    pub text: Option<String>,
    pub metadata: Option<Value>,
    /// Answers to choose from, for one that blocks.
    pub options: Vec<String>,
}

impl Verdict {
    pub fn new(kind: VerdictKind, text: Option<String>) -> Self {
        Self { kind, text, metadata: None, options: Vec::new() }
    }
}

crate::names! {
    /// What a person asked of a task while a worker had it, weakest first.
    #[derive(PartialOrd, Ord)]
    pub enum Request { Release = "release", Unblock = "unblock", Take = "take", Cancel = "cancel" }
}

/// One thing that a worker has said.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Said {
    Heartbeat(Beat),
    Verdict(Verdict),
}

/// What one `kb-heartbeat` says.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Beat {
    pub note: Option<String>,
    pub progress: Option<Progress>,
    pub checkpoint: Option<Value>,
}

impl Beat {
    /// This beat, with whatever it leaves unsaid taken from an earlier one.
    pub fn over(self, earlier: Self) -> Self {
        Self {
            note: self.note.or(earlier.note),
            progress: self.progress.or(earlier.progress),
            checkpoint: self.checkpoint.or(earlier.checkpoint),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Progress {
    pub done: u64,
    pub total: u64,
}

impl FromStr for Progress {
    type Err = String;
    fn from_str(text: &str) -> Result<Self, String> {
        let number = |text: &str| text.trim().parse().ok();
        let parts = text.split_once('/');
        let progress = parts
            .and_then(|(done, total)| Some(Self { done: number(done)?, total: number(total)? }));
        progress.ok_or_else(|| "write progress as DONE/TOTAL, like 12/50".into())
    }
}

impl fmt::Display for Progress {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}", self.done, self.total)
    }
}
