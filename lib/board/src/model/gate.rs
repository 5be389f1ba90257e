//! What a task's work must pass, and how far it has got.

use super::{Argv, LandMethod, Reviewed, Work};
use kb_git::Change;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Gate {
    /// What the task and its profile asked for when its worker last started. None of it goes
    /// because a config lacks it later.
    pub demands: Demands,
    /// What a run that added or edited the task had to pass itself. It holds besides `demands`.
    pub inherited: Demands,
    /// What its next run is, if that is not its worker.
    pub turn: Option<Turn>,
    pub approval: Option<Approval>,
    /// An agent's latest review.
    pub reviewed: Option<Reviewed>,
    /// What a person last accepted or rejected.
    pub seen: Option<Seen>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Demands {
    pub check: Option<Argv>,
    /// In place of `check`, for the work merged with its target.
    pub land_check: Option<Argv>,
    /// Whether a person must accept it.
    pub review: bool,
    /// How it reaches its target, unless that is by a squash, and the target's remote.
    pub method: Option<LandMethod>,
    pub remote: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Turn {
    /// Its check alone, as what its worker left has not been checked as it now is.
    Check,
    /// A review by this profile.
    Review(String),
}

/// It holds for this change, and for what kb computes from it with no conflict.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Approval {
    pub change: Change,
    pub by: Approver,
}

crate::names! {
    pub enum Approver {
        /// No review was asked for.
        Check = "check",
        Agent = "agent",
        Person = "person",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Seen {
    pub change: Change,
    pub was_accepted: bool,
}

impl Demands {
    /// These, with what they lack taken from `earlier`.
    pub fn or(self, earlier: &Self) -> Self {
        let earlier = earlier.clone();
        Self {
            check: self.check.or(earlier.check),
            land_check: self.land_check.or(earlier.land_check),
            review: self.review || earlier.review,
            method: self.method.or(earlier.method),
            remote: self.remote.or(earlier.remote),
        }
    }

    /// Work passes the result only if it passes both.
    pub fn and(self, other: &Self) -> Self {
        let both = |ours: Option<&Argv>, theirs: Option<&Argv>| match (ours, theirs) {
            (Some(ours), Some(theirs)) if ours != theirs => Some(ours.and(theirs)),
            _ => ours.or(theirs).cloned(),
        };
        Self {
            check: both(self.check.as_ref(), other.check.as_ref()),
            land_check: both(self.landing_check(), other.landing_check()),
            review: self.review || other.review,
            // A pull request is a review too.
            method: other.method.filter(|method| *method == LandMethod::Pr).or(self.method),
            remote: other.remote.clone().or(self.remote),
        }
    }

    pub fn landing_check(&self) -> Option<&Argv> {
        self.land_check.as_ref().or(self.check.as_ref())
    }
}

impl Gate {
    /// All that the work must pass.
    pub fn in_force(&self) -> Demands {
        self.demands.clone().and(&self.inherited)
    }

    /// Each command that it may run.
    pub fn commands(&self) -> impl Iterator<Item = &Argv> {
        [&self.demands, &self.inherited]
            .into_iter()
            .flat_map(|demands| demands.check.iter().chain(&demands.land_check))
    }

    pub fn approver_of(&self, work: &Work) -> Option<Approver> {
        let approval = self.approval.as_ref()?;
        (approval.change == work.change()).then_some(approval.by)
    }
}
