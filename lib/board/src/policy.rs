//! What the rules need to know of a host's config.

use crate::limits::{Limits, OrNone};
use crate::{Argv, Confinement, Demands, EvidenceRules, LandMethod, Task, Workspace};
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, num::NonZeroU32, path::PathBuf};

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

    /// Its assignee's profile, as that works in its repository.
    pub fn profile_for(&self, task: &Task) -> Option<&ProfilePolicy> {
        Some(self.profile(task.assignee.as_deref())?.for_task(task))
    }

    /// The profiles that a goal's planner is told of: its own and those of its `may_assign`,
    /// or with no such list all that can work.
    pub fn profiles_for_planner(&self, planner: Option<&str>) -> Vec<String> {
        let sandbox = self.profile(planner).and_then(|profile| profile.sandbox.as_ref());
        let listed = sandbox.map_or(&[][..], |sandbox| &sandbox.may_assign);
        let is_told =
            |name: &String| listed.is_empty() || listed.contains(name) || Some(&**name) == planner;
        let workers = self.profiles.iter().filter(|(_, profile)| profile.has_command);
        workers.map(|(name, _)| name.clone()).filter(is_told).collect()
    }

    /// Whether this host runs a shared board's tasks that bring their own commands.
    pub fn allows_commands(&self, profile: &ProfilePolicy) -> bool {
        self.defaults.limits.allow_commands || profile.limits.allow_commands
    }

    /// Whether this host runs the checks of a shared board's task. Those of its own config are no strangers.
    pub fn allows_checks_of(&self, task: &Task, profile: &ProfilePolicy) -> bool {
        let is_known = |argv: &Argv| {
            let own = self.profiles.values().chain([&self.defaults]);
            own.flat_map(|own| own.in_repos.values().chain([own]))
                .flat_map(|own| own.verify.iter().chain(&own.landing.land_verify))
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
    /// Whether a `.kb.toml` has given its `setup` or a check.
    pub has_committed_commands: bool,
    /// What confines such commands where the run has no sandbox. The user can opt out of it.
    pub project_sandbox: Option<Confinement>,
    /// Why the repository's `.kb.toml` cannot be used.
    pub fault: Option<String>,
    /// This profile in each repository that has settings of its own.
    pub in_repos: BTreeMap<PathBuf, ProfilePolicy>,
}

impl ProfilePolicy {
    pub fn for_task(&self, task: &Task) -> &Self {
        let repo = task.workspace.as_ref().or(self.workspace.as_ref()).and_then(Workspace::repo);
        repo.and_then(|repo| self.in_repos.get(repo)).unwrap_or(self)
    }

    /// What confines the task's `setup` and checks, if its run has no sandbox.
    pub fn sandbox_for_commands_of(&self, task: &Task) -> Option<Confinement> {
        let is_needed = self.has_committed_commands || task.demands().is_committed;
        self.project_sandbox.clone().filter(|_| is_needed)
    }

    /// The name of the hold that this task would wait for, if the target's check could not run.
    /// A task with a check or a base of its own may be the one that mends the target.
    pub fn hold_for(&self, task: &Task) -> Option<String> {
        let workspace = self.workspace_for(task);
        let is_on_target = task.base.is_none() || task.base == task.queued_on;
        let is_usual =
            is_on_target && task.verify.is_none() && task.gate.turn.is_none() && !task.delegated;
        let settings = (&task.assignee, &self.preparation, &self.verify, &self.project_sandbox);
        Some(crate::text::digest(&(workspace.repo().filter(|_| is_usual)?, settings)))
    }

    pub fn sandbox_for(&self, task: &Task) -> Option<Confinement> {
        let handed_down =
            task.sandbox.as_ref().filter(|planners| !planners.gives_way || self.sandbox.is_none());
        let mut both = Confinement::tightest(self.sandbox.as_ref(), handed_down)?;
        // A planner's right to assign is not handed down to a profile that names none.
        if self.sandbox.is_none() {
            both.may_assign.clear();
        }
        Some(both)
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
            is_committed: self.has_committed_commands,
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
    pub auto_merge: bool,
}

impl Default for LandingPolicy {
    fn default() -> Self {
        Self {
            land: None,
            land_method: LandMethod::default(),
            land_remote: None,
            auto_merge: false,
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
