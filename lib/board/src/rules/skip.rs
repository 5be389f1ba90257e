//! Why a ready task is not claimed now.

use crate::time::Time;

crate::names! {
    pub enum Reason {
        Unassigned = "unassigned",
        NoProfile = "no_profile",
        NoCommand = "no_command",
        NotAllowed = "not_allowed",
        NoPath = "no_path",
        NoVariables = "no_variables",
        NoSandbox = "no_sandbox",
        BadSettings = "bad_settings",
        CannotCheck = "cannot_check",
        Draining = "draining",
        Elsewhere = "elsewhere",
        Paused = "paused",
        Cooldown = "cooldown",
        Probing = "probing",
        DailyCost = "daily_cost",
        Backoff = "backoff",
        DirBusy = "dir_busy",
        LowDisk = "low_disk",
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
    #[serde(skip)]
    pub(super) reach: Reach,
}

/// Which other tasks of the same assignee a skip holds for.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Reach {
    All,
    /// Those that have the same workspace, and are alike in having a command and in having run.
    Lane,
    None,
}

impl Skip {
    pub(super) fn new(reason: Reason, detail: impl Into<String>) -> Self {
        let reach = match reason {
            Reason::NoCommand
            | Reason::BadSettings
            | Reason::DirBusy
            | Reason::NoPath
            | Reason::LowDisk => Reach::Lane,
            Reason::Backoff
            | Reason::CannotCheck
            | Reason::NotAllowed
            | Reason::NoVariables
            | Reason::Elsewhere => Reach::None,
            _ => Reach::All,
        };
        Self { reason, detail: detail.into(), until: None, reach }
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
                | Reason::NoVariables
                | Reason::NoSandbox
                | Reason::BadSettings
                | Reason::CannotCheck
                | Reason::Draining
                | Reason::LowDisk
        )
    }
}
