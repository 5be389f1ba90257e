//! The append-only record of changes.

use super::{EventId, Outcome, RunId, TaskId};
use crate::time::Time;
use serde::Serialize;
use serde_json::Value;

#[derive(Debug, Clone, Default, Serialize)]
pub struct Event {
    pub id: EventId,
    pub task: Option<TaskId>,
    pub run: Option<RunId>,
    /// An [`EventKind`], or the [`Outcome`] of a run that closed.
    pub kind: String,
    pub payload: Value,
    pub at: Time,
}

crate::names! {
    pub enum EventKind {
        Added = "added",
        Edited = "edited",
        Linked = "linked",
        Unlinked = "unlinked",
        Commented = "commented",
        Attached = "attached",
        Promoted = "promoted",
        Claimed = "claimed",
        Spawned = "spawned",
        Heartbeat = "heartbeat",
        Extended = "extended",
        Verdict = "verdict",
        Requested = "requested",
        Adopted = "adopted",
        Unkillable = "unkillable",
        Delegated = "delegated",
ApprovalDenied = "approval_denied",
ApprovalGranted = "approval_granted",
GaveUp = "gave_up",
        Blocked = "blocked",
        Unblocked = "unblocked",
        Cancelled = "cancelled",
        Review = "review",
        Accepted = "accepted",
        Rejected = "rejected",
        Archived = "archived",
        Collected = "collected",
        Paused = "paused",
        Resumed = "resumed",
    }
}

impl From<EventKind> for &'static str {
    fn from(kind: EventKind) -> Self {
        kind.as_str()
    }
}

impl From<Outcome> for &'static str {
    fn from(outcome: Outcome) -> Self {
        outcome.as_str()
    }
}
