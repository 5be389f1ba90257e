//! The append-only record of changes.

use super::{EventId, Outcome, RunId, TaskId};
use crate::time::Time;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Event {
    pub id: EventId,
    pub task: Option<TaskId>,
    pub run: Option<RunId>,
    /// What happened; for a run that closed, its outcome.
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
        Escalated = "escalated",
        GaveUp = "gave_up",
        Blocked = "blocked",
        Unblocked = "unblocked",
        Answered = "answered",
        Cancelled = "cancelled",
        Review = "review",
        Planned = "planned",
        Reviewed = "reviewed",
        Accepted = "accepted",
        StillAccepted = "still_accepted",
        Rejected = "rejected",
        Reopened = "reopened",
        Restacked = "restacked",
        Landing = "landing",
        Proposed = "proposed",
        Landed = "landed",
        SentBack = "sent_back",
        LandingWaits = "landing_waits",
        Flaky = "flaky",
        NetworkDenied = "network_denied",
        LowDisk = "low_disk",
        Archived = "archived",
        Collected = "collected",
        Paused = "paused",
        Resumed = "resumed",
        Drained = "drained",
        Undrained = "undrained",
        Imported = "imported",
        Salvaged = "salvaged",
        Scheduled = "scheduled",
        Skipped = "skipped",
        Stuck = "stuck",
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

impl Event {
    /// The one text of its payload that says most.
    pub fn gist(&self) -> &str {
        let telling = [
            "reason", "error", "summary", "note", "title", "body", "name", "command", "request",
            "verdict", "profile",
        ];
        telling.iter().find_map(|field| self.payload[field].as_str()).unwrap_or_default()
    }
}

/// How far a notification sink has got.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Cursor {
    pub name: String,
    /// Every event up to this one is delivered or passed over.
    pub sent: EventId,
    /// Failed tries at the next one, when to try again, and the last error.
    pub failures: u32,
    pub retry_at: Option<Time>,
    pub error: Option<String>,
}

/// Something that needs a person and has no event of its own.
#[derive(Debug, Clone, PartialEq)]
pub struct Trouble {
    pub id: String,
    /// When it was first seen.
    pub since: Time,
    pub is_told: bool,
}
