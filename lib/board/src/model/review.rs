//! An agent's review of a task's work.

use super::{RunId, Task, VerdictKind};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;

/// As a `reviewer`, it lifts that of a profile.
pub const NO_REVIEWER: &str = "none";

/// The latest round.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Reviewed {
    pub run: RunId,
    pub profile: String,
    /// From 1. It counts on for as long as the reviewer rejects.
    pub round: u32,
    /// `accepted` or `rejected`; null if it gave neither.
    pub verdict: Option<VerdictKind>,
    /// The start of the run's summary.
    pub findings: Option<String>,
}

impl Task {
    pub fn reviewer(&self) -> Option<&str> {
        self.reviewer.as_deref().filter(|name| *name != NO_REVIEWER)
    }

    /// Whether a person can accept or reject it: it is in `review`, or its reviewer has not begun.
    pub fn awaits_review(&self) -> bool {
        self.status == super::Status::Review
            || (self.pending_review.is_some() && self.run.is_none())
    }

    /// The task as its next run has it. To a reviewer it is an ordinary task of its own
    /// profile, with none of what was chosen for the author.
    pub fn for_next_run(&self) -> Cow<'_, Self> {
        let Some(reviewer) = &self.pending_review else { return Cow::Borrowed(self) };
        Cow::Owned(Self {
            assignee: Some(reviewer.clone()),
            command: None,
            verify: None,
            model: None,
            max_runtime: None,
            max_iterations: None,
            skills: Vec::new(),
            ..self.clone()
        })
    }
}
