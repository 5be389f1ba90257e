//! An agent's review of a task's work.

use super::{RunId, VerdictKind};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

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
