//! The check of a commit, as a run's plan has it.

use crate::git::{Checkout, WarmCheckouts};
use kb_board::Argv;
use serde::{Deserialize, Serialize};
use std::time::Duration;

/// A survey ends itself after this, or after `max_runtime` if that is less.
pub const LONGEST_SURVEY: Duration = Duration::from_secs(30 * 60);

#[derive(Debug, Serialize, Deserialize)]
pub struct Check {
    pub of: Subject,
    /// With none, a checkout may still be needed: for a landing's hooks, or to survey the target.
    pub command: Option<Argv>,
    pub setup: Option<Argv>,
    pub checkouts: WarmCheckouts,
    /// A digest of the repository, and of how its checkouts are prepared and confined.
    pub preparation: String,
    /// A digest of the command and the task's own variables. A result holds for all that have the same.
    pub settings: String,
    /// Whether later checks may start from what this command leaves on the target. They may not
    /// if it is particular to one task.
    pub is_trusted: bool,
    /// Whether a person gave the command. One that a run gave is never let past the project's hosts.
    pub is_from_person: bool,
    /// The hold that a survey puts on the repository's tasks, if the check cannot run on the target.
    pub hold: Option<String>,
}

impl Check {
    pub fn has_something_to_survey(&self) -> bool {
        self.setup.is_some() || (self.command.is_some() && self.is_from_person)
    }
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    /// What the run's snapshot has recorded.
    Work,
    /// What the run's merge has made, or the target alone.
    Landing,
    /// The work of a goal's tasks, merged.
    Goal(Box<Checkout>),
}
