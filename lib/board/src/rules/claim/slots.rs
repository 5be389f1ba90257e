//! Whether one more task may start, given what runs now.
//!
//! Caps count open runs, not starts. A run is open until its last process is
//! gone, so a worker that is being stopped still has its slot.

use crate::policy::{Policy, ProfilePolicy};
use crate::rules::skip::{Reason, Skip};
use crate::rules::{money::Spending, pause};
use crate::time::Time;
use crate::*;
use std::collections::HashMap;

pub(super) struct Slots<'a> {
    tx: &'a Tx<'a>,
    host: &'a str,
    hosts: Vec<Host>,
    policy: &'a Policy,
    now: Time,
    pauses: Vec<Pause>,
    spending: Spending,
    on_host: u32,
    /// For each profile with a cap or a pause, the id and claim time of its open runs on any host.
    by_profile: HashMap<String, Vec<(RunId, Time)>>,
    dirs: HashMap<String, TaskId>,
}

impl<'a> Slots<'a> {
    pub fn new(tx: &'a Tx, policy: &'a Policy, host: &'a str) -> Result<Self> {
        // What is counted below must not grow until this claim is made.
        tx.lock(&format!("host {host}"))?;
        let pauses = tx.pauses()?;
        let mut by_profile = HashMap::new();
        for (name, profile) in &policy.profiles {
            if profile.max_running.is_some()
                || pauses.iter().any(|pause| pause.scope == *name && pause.is_on())
            {
                tx.lock(&format!("profile {name}"))?;
                by_profile.insert(name.clone(), tx.occupants(name)?);
            }
        }
        Ok(Self {
            tx,
            host,
            hosts: tx.hosts()?,
            policy,
            now: tx.now.wall,
            pauses,
            spending: Spending::today(tx)?,
            on_host: tx.load(host)?,
            by_profile,
            dirs: tx.held_dirs(host)?.into_iter().collect(),
        })
    }

    /// Takes a slot for `task`, or says why it gets none.
    pub fn admit(&mut self, task: &Task) -> std::result::Result<(), Skip> {
        let name = task.assignee.as_deref();
        let profile = self.profile_for(task)?;
        if self.hosts.iter().any(|host| host.id == self.host && host.draining) {
            return Err(Skip::new(
                Reason::Draining,
                "this host is draining; `kb drain --undo` ends that",
            ));
        }
        let running =
            name.and_then(|name| self.by_profile.get(name)).map_or(&[][..], Vec::as_slice);
        let applies = |pause: &&Pause| pause.scope == Pause::BOARD || Some(&*pause.scope) == name;
        for pause in self.pauses.iter().filter(applies) {
            pause::allows(pause, running, self.now)?;
        }
        if profile.is_agent && self.spending.is_spent(name, &profile.limits) {
            return Err(Skip {
                until: Some(self.spending.resets_at),
                ..Skip::new(Reason::DailyCost, "today's daily_cost is spent")
            });
        }
        if let Some(until) = task.retry_at.filter(|&until| until > self.now) {
            return Err(Skip {
                until: Some(until),
                ..Skip::new(Reason::Backoff, "it waits before its retry")
            });
        }
        within("the profile", running.len() as u32, profile.max_running)?;
        within("this host", self.on_host, Some(self.policy.max_running))?;
        if self.tx.is_shared {
            self.suits_this_host(task, profile)?;
        }
        if let Some(dir) = exclusive_dir(task, profile) {
            if let Some(holder) = self.dirs.get(&dir) {
                return Err(Skip::new(
                    Reason::DirBusy,
                    format!("task {holder} is running in {dir}"),
                ));
            }
            self.dirs.insert(dir, task.id);
        }
        self.on_host += 1;
        if let Some(name) = name {
            self.by_profile.entry(name.into()).or_default().push((RunId(i64::MAX), self.now));
        }
        Ok(())
    }

    /// On a shared board, a task may have come from anyone and be meant for another host.
    fn suits_this_host(
        &self,
        task: &Task,
        profile: &ProfilePolicy,
    ) -> std::result::Result<(), Skip> {
        let is_allowed = self.policy.allows_commands(profile);
        if (task.command.is_some() || task.verify.is_some()) && !is_allowed {
            return Err(Skip::new(
                Reason::NotAllowed,
                "it has its own command or verify, and config.toml does not set allow_commands = true",
            ));
        }
        if let Some(path) = profile.workspace_for(task).path()
            && !self.tx.site.has_dir(path)
        {
            return Err(Skip::new(Reason::NoPath, format!("this host has no {}", path.display())));
        }
        let until = task.retry_at.unwrap_or(task.updated_at) + profile.limits.pickup.0;
        let has_workspace =
            |host: &&Host| task.last_host.as_ref() == Some(&host.id) && host.id != self.host;
        match self.hosts.iter().find(has_workspace) {
            Some(host) if self.now < until && host.is_ticking(self.now) && !host.draining => {
                Err(Skip {
                    until: Some(until),
                    ..Skip::new(
                        Reason::Elsewhere,
                        format!("{} has its workspace, and is given the first chance", host.name),
                    )
                })
            }
            _ => Ok(()),
        }
    }

    fn profile_for(&self, task: &Task) -> std::result::Result<&'a ProfilePolicy, Skip> {
        let name = task.assignee.as_deref();
        match (self.policy.profile(name), name) {
            (Some(profile), _) if task.command.is_some() || profile.has_command => Ok(profile),
            (_, None) => Err(Skip::new(Reason::Unassigned, "it has no assignee and no command")),
            (None, Some(name)) => {
                Err(Skip::new(Reason::NoProfile, format!("config.toml has no [profile.{name}]")))
            }
            (_, Some(name)) => {
                Err(Skip::new(Reason::NoCommand, format!("[profile.{name}] has no command")))
            }
        }
    }
}

fn within(who: &str, running: u32, cap: Option<u32>) -> std::result::Result<(), Skip> {
    match cap {
        Some(0) => Err(Skip::new(Reason::Paused, format!("{who} has max_running = 0"))),
        Some(cap) if running >= cap => {
            Err(Skip::new(Reason::Cap, format!("{who} is at max_running = {cap}")))
        }
        _ => Ok(()),
    }
}

/// Two agents in one directory edit each other's files. Plain commands were
/// put there on purpose, and may share.
pub(super) fn exclusive_dir(task: &Task, profile: &ProfilePolicy) -> Option<String> {
    match profile.workspace_for(task) {
        Workspace::Dir(path) if task.command.is_none() => Some(path.display().to_string()),
        _ => None,
    }
}
