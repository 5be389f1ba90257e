//! Why a profile, or the whole board, starts nothing for now.

use super::{Cause, RunId, Task, TaskId};
use crate::time::Time;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Pause {
    /// The profile, or an empty string for the whole board.
    pub scope: String,
    /// Why it is paused until `kb resume`.
    pub reason: Option<String>,
    /// The end of its cooldown. It stays set until a probe gets through.
    pub until: Option<Time>,
    /// Cooldowns in a row.
    pub strikes: u32,
    /// The newest run when the cooldown began. Runs up to it say nothing new
    /// about the rate limit; a later one is a probe.
    pub last_run: RunId,
    /// The different tasks that have failed since the last success.
    pub failed: Vec<TaskId>,
    /// That of the run which began it, if the model service did not serve that run.
    pub cause: Option<Cause>,
}

impl Pause {
    /// No profile has an empty name.
    pub const BOARD: &str = "";

    pub fn who(&self) -> String {
        if self.scope == Self::BOARD {
            "the board".into()
        } else {
            format!("the profile {}", self.scope)
        }
    }

    /// The arguments of `kb` that end it.
    pub fn remedy(&self) -> String {
        if self.scope == Self::BOARD {
            "resume".into()
        } else {
            format!("resume {}", shlex::try_quote(&self.scope).unwrap_or_default())
        }
    }

    /// What its cooldown is for, as in "the profile is …".
    pub fn trouble(&self) -> &'static str {
        match self.cause {
            Some(Cause::Outage) => "without its model service",
            Some(Cause::NoCredit) => "out of credit",
            _ => "rate limited",
        }
    }

    /// Whether its model service is all that holds the profile back.
    pub fn is_for_outage(&self) -> bool {
        if self.reason.is_some() {
            self.cause == Some(Cause::LoggedOut)
        } else {
            self.until.is_some()
        }
    }

    /// Whether it is for the whole board, or for the profile that would run `task` next.
    pub fn covers(&self, task: &Task) -> bool {
        self.scope == Self::BOARD || task.for_next_run().assignee.as_ref() == Some(&self.scope)
    }

    pub fn is_on(&self) -> bool {
        self.reason.is_some() || self.until.is_some()
    }
}
