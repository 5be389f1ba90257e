//! Why a ready task is not claimed now.

use crate::time::Time;

crate::names! {
    pub enum Reason {
        Unassigned = "unassigned",
        NoProfile = "no_profile",
        NoCommand = "no_command",
        NotAllowed = "not_allowed",
        NoPath = "no_path",
        Draining = "draining",
        Elsewhere = "elsewhere",
        Paused = "paused",
        Cooldown = "cooldown",
        Probing = "probing",
        DailyCost = "daily_cost",
        Backoff = "backoff",
        DirBusy = "dir_busy",
        Cap = "cap",
    }
}

/// Why a ready task is skipped.
#[derive(Debug, Clone, serde::Serialize)]
pub struct Skip {
    pub reason: Reason,
    pub detail: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub until: Option<Time>,
}

impl Skip {
    pub(super) fn new(reason: Reason, detail: impl Into<String>) -> Self {
        Self { reason, detail: detail.into(), until: None }
    }

    /// Whether it holds for every task of the same assignee.
    pub(super) fn holds_for_all(&self) -> bool {
        !matches!(
            self.reason,
            Reason::NoCommand
                | Reason::Backoff
                | Reason::DirBusy
                | Reason::NotAllowed
                | Reason::NoPath
                | Reason::Elsewhere
        )
    }

    /// Whether it ends with no act of a person.
    pub fn ends_by_itself(&self) -> bool {
        !matches!(
            self.reason,
            Reason::Unassigned
                | Reason::NoProfile
                | Reason::NoCommand
                | Reason::Paused
                | Reason::DailyCost
                | Reason::NotAllowed
                | Reason::NoPath
                | Reason::Draining
        )
    }
}
