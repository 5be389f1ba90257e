//! What a task's work must pass, and how far it has got.

use super::{Argv, FlagKind, LandMethod, Patterns, Reviewed, Work};
use kb_git::Change;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Gate {
    /// What the task and its profile asked for when its worker last started. None of it goes
    /// because a config lacks it later.
    pub demands: Demands,
    pub inherited: Option<Inherited>,
    /// What its next run is, if that is not its worker.
    pub turn: Option<Turn>,
    pub approval: Option<Approval>,
    /// An approval of its work before that went back to its worker. A mechanical repair revives it.
    pub suspended: Option<Approval>,
    /// An agent's latest review.
    pub reviewed: Option<Reviewed>,
    /// What a person last accepted or rejected.
    pub seen: Option<Seen>,
    /// Its work has gone back once for a test that proves it.
    #[serde(default)]
    pub has_asked_for_proof: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Demands {
    pub check: Option<Argv>,
    /// In place of `check`, for the work merged with its target.
    pub land_check: Option<Argv>,
    /// Whether a person must accept it.
    pub review: bool,
    /// The profile whose agent must accept it.
    pub reviewer: Option<String>,
    /// How it reaches its target, unless that is by a squash, and the target's remote.
    pub method: Option<LandMethod>,
    pub remote: Option<String>,
    #[serde(default)]
    pub evidence: EvidenceRules,
    /// A `.kb.toml` gave a command of these, so they run in a sandbox unless the user has opted out.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_committed: bool,
}

/// How a change is judged, beyond its check.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct EvidenceRules {
    /// The project's test files, if those are not in the usual places.
    pub tests: Option<Patterns>,
    /// What a worker may not change.
    pub protect: Patterns,
    /// Whether a person must accept work that its tests do not prove.
    pub require_proof: bool,
    /// The kinds of flag that do not hold it.
    pub allow_flags: Vec<FlagKind>,
}

impl EvidenceRules {
    fn or(self, earlier: Self) -> Self {
        Self {
            tests: self.tests.or(earlier.tests),
            protect: self.protect.with(&earlier.protect),
            require_proof: self.require_proof || earlier.require_proof,
            allow_flags: self.allow_flags,
        }
    }

    fn and(mut self, other: &Self) -> Self {
        self.allow_flags.retain(|kind| other.allow_flags.contains(kind));
        Self { tests: other.tests.clone(), ..self.or(other.clone()) }
    }
}

/// What a run that added or edited the task had to pass itself. It holds besides the task's own
/// `demands`, for any work in that repository.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Inherited {
    pub repo: std::path::PathBuf,
    #[serde(flatten)]
    pub demands: Demands,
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
    /// Each restack starts from this, and this is what lands.
    pub change: Change,
    pub by: Approver,
    /// What the latest restack has made of it.
    pub restacked: Option<Change>,
    /// It was given for an earlier change, of which this is a mechanical repair.
    #[serde(default)]
    pub is_after_repair: bool,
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
            reviewer: self.reviewer.or(earlier.reviewer),
            method: self.method.or(earlier.method),
            remote: self.remote.or(earlier.remote),
            evidence: self.evidence.or(earlier.evidence),
            is_committed: self.is_committed || earlier.is_committed,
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
            reviewer: other.reviewer.clone().or(self.reviewer),
            // A pull request is a review too.
            method: other.method.filter(|method| *method == LandMethod::Pr).or(self.method),
            remote: other.remote.clone().or(self.remote),
            evidence: self.evidence.and(&other.evidence),
            is_committed: self.is_committed || other.is_committed,
        }
    }

    pub fn commands(&self) -> impl Iterator<Item = &Argv> {
        self.check.iter().chain(&self.land_check)
    }

    pub fn landing_check(&self) -> Option<&Argv> {
        self.land_check.as_ref().or(self.check.as_ref())
    }
}

impl Gate {
    /// For work that is about to change. The word of the check alone is not worth keeping.
    pub(crate) fn suspend_approval(&mut self) {
        let approval = self.approval.take().filter(|approval| approval.by != Approver::Check);
        self.suspended = approval.or(self.suspended.take());
    }

    pub fn approver_of(&self, work: &Work) -> Option<Approver> {
        let approval = self.approval.as_ref()?;
        (*approval.restacked.as_ref().unwrap_or(&approval.change) == work.change())
            .then_some(approval.by)
    }
}
