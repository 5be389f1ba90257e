//! What the rules need to know of a host's config.

use crate::limits::{Limits, OrNone};
use crate::{Argv, Confinement, Demands, EvidenceRules, LandMethod, Task, Workspace};
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, num::NonZeroU32};

#[derive(Debug, Clone)]
pub struct Policy {
    /// Live workers on this host.
    pub max_running: u32,
    /// What a task that names no profile runs under.
    pub defaults: ProfilePolicy,
    pub profiles: BTreeMap<String, ProfilePolicy>,
    pub delegation: Delegation,
}

impl Policy {
    /// The profile for an assignee, which is the defaults for no assignee.
    pub fn profile(&self, assignee: Option<&str>) -> Option<&ProfilePolicy> {
        assignee.map_or(Some(&self.defaults), |name| self.profiles.get(name))
    }

    /// Whether this host runs a shared board's tasks that bring their own commands.
    pub fn allows_commands(&self, profile: &ProfilePolicy) -> bool {
        self.defaults.limits.allow_commands || profile.limits.allow_commands
    }

    /// Whether this host runs the checks of a shared board's task. Those of its own config are no strangers.
    pub fn allows_checks_of(&self, task: &Task, profile: &ProfilePolicy) -> bool {
        let is_known = |argv: &Argv| {
            let own = self.profiles.values().chain([&self.defaults]);
            own.flat_map(|own| own.verify.iter().chain(&own.landing.land_verify))
                .any(|own| own == argv)
        };
        self.allows_commands(profile)
            || (task.verify.is_none()
                && task.gate.demands.commands().chain(task.inherited().commands()).all(is_known))
    }
}

#[derive(Debug, Clone)]
pub struct ProfilePolicy {
    pub limits: Limits,
    pub workspace: Option<Workspace>,
    pub max_running: Option<u32>,
    pub has_command: bool,
    pub is_agent: bool,
    /// Its worker is told a budget at its start, and may report no cost until its end.
    pub takes_budget: bool,
    /// The profile that takes its tasks during an outage.
    pub fallback: Option<String>,
    /// The profile that takes a task which this one has failed at.
    pub escalate: Option<String>,
    pub reviewer: Option<String>,
    pub evidence: EvidenceRules,
    pub landing: LandingPolicy,
    pub verify: Option<Argv>,
    /// A digest of what goes into a workspace: `setup`, `copy` and `env`.
    pub preparation: String,
    pub sandbox: Option<Confinement>,
}

impl ProfilePolicy {
    pub fn sandbox_for(&self, task: &Task) -> Option<Confinement> {
        Confinement::tightest(self.sandbox.as_ref(), task.sandbox.as_ref())
    }

    /// What this profile and the task's own fields ask of its work.
    pub fn demands_on(&self, task: &Task) -> Demands {
        let LandingPolicy { land_verify, land_method, land_remote, .. } = self.landing.clone();
        Demands {
            check: task.verify.clone().or(self.verify.clone()),
            land_check: land_verify,
            review: task.review.unwrap_or(self.limits.review),
            reviewer: task.reviewer().map(Into::into),
            method: Some(land_method).filter(|method| *method != LandMethod::default()),
            remote: land_remote,
            evidence: self.evidence.clone(),
        }
    }

    /// This profile's limits with the task's own laid over them.
    pub fn limits_for(&self, task: &Task) -> Limits {
        let limits = self.limits.clone();
        Limits {
            max_runtime: OrNone(task.max_runtime.or(limits.max_runtime.0)),
            failure_limit: task.failure_limit.unwrap_or(limits.failure_limit),
            review: task.review.unwrap_or(limits.review)
                || task.inherited().review
                || (task.awaits_check() && task.gate.demands.review),
            require_change: task.require_change.or(limits.require_change),
            ..limits
        }
    }

    /// This profile, as it runs a task in the place of `own`. It brings its worker and that
    /// worker's limits. Where the work is done, and what it must pass, stay as they were.
    pub fn in_place_of(&self, own: &Self) -> Self {
        let Limits {
            review, max_review_rounds, require_change, max_snapshot, min_free_disk, ..
        } = own.limits;
        Self {
            limits: Limits {
                review,
                max_review_rounds,
                require_change,
                max_snapshot,
                min_free_disk,
                ..self.limits.clone()
            },
            sandbox: Confinement::tightest(self.sandbox.as_ref(), own.sandbox.as_ref()),
            max_running: self.max_running,
            is_agent: self.is_agent,
            takes_budget: self.takes_budget,
            ..own.clone()
        }
    }

    pub fn workspace_for(&self, task: &Task) -> Workspace {
        let named = task.workspace.as_ref().or(self.workspace.as_ref());
        named.cloned().unwrap_or(Workspace::Scratch)
    }
}

/// A profile's keys for landing.
#[derive(Debug, Clone, Serialize)]
pub struct LandingPolicy {
    pub land: Option<String>,
    pub land_method: LandMethod,
    pub land_remote: Option<String>,
    pub land_verify: Option<Argv>,
    pub land_batch: NonZeroU32,
    pub stack: bool,
}

impl Default for LandingPolicy {
    fn default() -> Self {
        Self {
            land: None,
            land_method: LandMethod::default(),
            land_remote: None,
            land_verify: None,
            land_batch: NonZeroU32::new(8).unwrap(),
            stack: false,
        }
    }
}

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Delegation {
    pub max_concurrent_children: NonZeroU32,
    max_spawn_depth: i64,
    /// For children, in place of their profile's.
    pub auto_approve: Option<bool>,
}

impl Default for Delegation {
    fn default() -> Self {
        Self {
            max_concurrent_children: NonZeroU32::new(3).unwrap(),
            max_spawn_depth: 1,
            auto_approve: None,
        }
    }
}

impl Delegation {
    pub fn max_depth(&self) -> u32 {
        self.max_spawn_depth.clamp(1, 3) as u32
    }

    pub fn warning(&self) -> Option<String> {
        let given = self.max_spawn_depth;
        let used = self.max_depth();
        (given != i64::from(used))
            .then(|| format!("max_spawn_depth = {given} is outside 1 to 3, so {used} is used"))
    }
}
