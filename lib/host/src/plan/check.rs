//! The check of a commit, as a run's plan has it.

use crate::git::{Checkout, WarmCheckouts};
use kb_board::Argv;
use serde::{Deserialize, Serialize};

#[derive(Debug, Serialize, Deserialize)]
pub struct Check {
    pub of: Subject,
    /// A landing may have none, and still need a checkout for its hooks.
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
