//! Why this host does not claim a task's landing. None of the reasons ends by itself.

use super::Claimer;
use super::slots::{can_confine, has_usable_settings};
use crate::rules::landing::{queue, request};
use crate::rules::skip::{Reason, Skip};
use crate::rules::waiting;
use crate::*;
use std::collections::HashSet;

impl Claimer<'_> {
    /// The tasks that could land now, but not from this host.
    pub fn skipped_landings(&self, tx: &Tx) -> Result<Vec<(TaskId, Skip)>> {
        let tasks = tx.landing_tasks()?;
        if tasks.is_empty() || tx.pause(Pause::BOARD)?.is_on() {
            return Ok(Vec::new());
        }
        let in_runs = tasks.iter().filter(|task| task.landing_run().is_some());
        let busy_queues: HashSet<_> = in_runs.map(queue::name_of).collect();
        let for_all = self.why_host_lands_nothing(tx)?;
        let mut skipped = Vec::new();
        for task in &tasks {
            let skip = self.why_host_cannot_land(tx, task).or(for_all.clone());
            let Some(skip) = skip else { continue };
            if (self.tenant.is_none() || self.tenant == task.tenant.as_deref())
                && !busy_queues.contains(&queue::name_of(task))
                && !queue::is_stuck(tx, task)
                && !request::is_waiting(tx, task)?
                && waiting::awaited(tx, task)?.is_empty()
            {
                skipped.push((task.id, skip));
            }
        }
        Ok(skipped)
    }

    pub(super) fn why_host_lands_nothing(&self, tx: &Tx) -> Result<Option<Skip>> {
        if self.policy.max_running == 0 {
            return Ok(Some(Skip::new(Reason::Paused, "this host has max_running = 0")));
        }
        let is_draining = tx.hosts()?.iter().any(|host| host.id == self.host && host.draining);
        Ok(is_draining.then(|| Skip::new(Reason::Draining, "this host is draining")))
    }

    /// On a shared board another host may be the one that has its profile or its repository.
    pub(super) fn why_host_cannot_land(&self, tx: &Tx, task: &Task) -> Option<Skip> {
        let profile = self.profile(task);
        if let Err(skip) =
            has_usable_settings(profile).and_then(|()| can_confine(tx, task, profile))
        {
            return Some(skip);
        }
        if !tx.is_shared {
            return None;
        }
        let Some(profile) = self.policy.profile_for(task) else {
            let name = task.assignee.as_deref().unwrap_or_default();
            let detail = format!("config.toml has no [profile.{name}]");
            return Some(Skip::new(Reason::NoProfile, detail));
        };
        let repo = task.repo().unwrap_or("".as_ref());
        if !tx.site.has_dir(repo) {
            let detail = format!("this host has no {}", repo.display());
            return Some(Skip::new(Reason::NoPath, detail));
        }
        if !self.policy.allows_checks_of(task, profile) {
            let detail =
                "it has its own verify, and config.toml does not set allow_commands = true";
            return Some(Skip::new(Reason::NotAllowed, detail));
        }
        None
    }
}
