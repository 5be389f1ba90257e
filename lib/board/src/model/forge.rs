//! The issue that a task is for, and the passes over a repository's forge.

use crate::time::Time;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Issue {
    /// A digest of the issue's text as the task last got it.
    pub digest: String,
    /// When the task last got new text as a comment, having started on the old.
    pub edited_at: Option<Time>,
    /// It was closed or unlabelled when last seen, and that has been acted on.
    pub is_withdrawn: bool,
    /// Null if the issue was only imported.
    pub labelled: Option<Labelled>,
}

/// An issue that `kb-forge` keeps in step with its task.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Labelled {
    /// The forge's id of its repository, which a new name does not change.
    pub repository: u64,
    pub number: u64,
    pub label: String,
    /// The id of the event by which someone with write access last asked for it.
    pub go_ahead: u64,
    /// The id of the last comment that has been read.
    pub heard: u64,
    /// The open issues that it depends on and that have no task. The task is blocked for those.
    pub prerequisites: Vec<u64>,
    /// False once the issue has been told that the task has ended.
    pub is_followed: bool,
}

/// How the passes over one repository's forge stand.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Passes {
    /// The repository's path.
    pub repo: String,
    /// The host that is making one, and when others may take it for dead.
    pub held_by: Option<String>,
    pub held_until: Option<Time>,
    /// When the latest began or, once it has, ended.
    pub last_at: Option<Time>,
    /// The forge has asked for no request before this time.
    pub not_before: Option<Time>,
    /// There is news for the forge, so the next need not wait for its time.
    pub is_wanted: bool,
    /// How many have failed in a row, and why the last did. With a `cure`, it takes a person.
    pub failures: u32,
    pub error: Option<String>,
    pub cure: Option<String>,
}

impl Passes {
    /// After this many, what may pass by itself is reported too.
    const PATIENT_FAILURES: u32 = 4;

    pub fn needs_person(&self) -> bool {
        self.cure.is_some() || self.failures > Self::PATIENT_FAILURES
    }
}
