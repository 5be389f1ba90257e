//! Whether one more task may start, given what runs now.
//!
//! Caps count open runs, not starts. A run is open until its last process is
//! gone, so a worker that is being stopped still has its slot.

use crate::limits::Size;
use crate::policy::{Policy, ProfilePolicy};
use crate::rules::skip::{Reach, Reason, Skip};
use crate::rules::{money::Spending, pause};
use crate::time::Time;
use crate::*;
use std::borrow::Cow;
use std::collections::HashMap;

/// The slot that a task gets.
pub(super) struct Seat<'a> {
    /// The profile that takes it in the place of its assignee.
    pub fallback: Option<&'a str>,
    pub profile: Cow<'a, ProfilePolicy>,
    pub budget: Option<f64>,
}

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
    free_space: std::cell::OnceCell<Option<u64>>,
}

impl<'a> Slots<'a> {
    pub fn new(tx: &'a Tx, policy: &'a Policy, host: &'a str) -> Result<Self> {
        // What is counted below must not grow until this claim is made.
        tx.lock(&format!("host {host}"))?;
        tx.read_ahead(|| (tx.hosts(), tx.load(host), tx.held_dirs(host)));
        let pauses = tx.pauses()?;
        let hosts = tx.hosts()?;
        let on_host = tx.load(host)?;
        let dirs = tx.held_dirs(host)?.into_iter().collect();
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
            hosts,
            policy,
            now: tx.now.wall,
            pauses,
            spending: Spending::under(tx, policy)?,
            on_host,
            by_profile,
            dirs,
            free_space: Default::default(),
        })
    }

    /// Takes a slot for `task`, or says why it gets none.
    pub fn admit(&mut self, task: &Task) -> std::result::Result<Seat<'a>, Skip> {
        let task = &*task.for_next_run();
        let own = self.profile_for(task)?;
        if self.hosts.iter().any(|host| host.id == self.host && host.draining) {
            return Err(Skip::new(
                Reason::Draining,
                "this host is draining; `kb drain --undo` ends that",
            ));
        }
        self.is_unpaused(Pause::BOARD)?;
        has_usable_settings(own)?;
        if let Some(why) = own.hold_for(task).and_then(|name| self.tx.site.hold(&name)) {
            return Err(Skip::new(Reason::CannotCheck, why));
        }
        let stronger =
            task.escalated_to().and_then(|name| self.policy.profiles.get_key_value(name));
        let Some((name, profile)) = stronger else {
            let fallback = self.fallback_for(task, task.assignee.as_deref(), own)?;
            return self.seat(task, own, fallback);
        };
        let seat = self
            .fallback_for(task, Some(name), profile)
            .and_then(|fallback| self.seat(task, own, fallback.or(Some(name))));
        // What holds that profile back says nothing of the assignee's other tasks.
        seat.map_err(|skip| Skip { reach: Reach::None, ..skip })
    }

    /// `fallback` is the profile that takes the task in the place of `own`.
    fn seat(
        &mut self,
        task: &Task,
        own: &'a ProfilePolicy,
        fallback: Option<&'a str>,
    ) -> std::result::Result<Seat<'a>, Skip> {
        let name = fallback.or(task.assignee.as_deref());
        let seated = match fallback {
            Some(name) => Cow::Owned(self.policy.profiles[name].in_place_of(own)),
            None => Cow::Borrowed(own),
        };
        let profile = &*seated;
        let running = self.running(name).len() as u32;
        if let Some(until) = task.retry_at.filter(|&until| until > self.now) {
            return Err(Skip {
                until: Some(until),
                ..Skip::new(Reason::Backoff, "it waits before its retry")
            });
        }
        within("the profile", running, profile.max_running)?;
        within("this host", self.on_host, Some(self.policy.max_running))?;
        if self.tx.is_shared {
            self.suits_this_host(task, profile)?;
        }
        self.has_room_for(task, profile)?;
        can_confine(self.tx, task, profile)?;
        let budget = self.budget_for(task, name, profile)?;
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
        if let Some(dollars) = budget {
            self.spending.set_aside(name, dollars);
        }
        Ok(Seat { fallback, profile: seated, budget })
    }

    /// A worker's run takes its `demands` afresh from this host's config, and a reviewer's has no check.
    fn may_run_checks(&self, task: &Task, profile: &ProfilePolicy) -> bool {
        let mut next = task.clone();
        if !task.awaits_check() {
            next.gate.demands = Default::default();
        }
        task.pending_review().is_some() || self.policy.allows_checks_of(&next, profile)
    }

    fn running(&self, profile: Option<&str>) -> &[(RunId, Time)] {
        profile.and_then(|name| self.by_profile.get(name)).map_or(&[], Vec::as_slice)
    }

    fn pause(&self, scope: &str) -> Option<&Pause> {
        self.pauses.iter().find(|pause| pause.scope == scope)
    }

    fn is_unpaused(&self, scope: &str) -> std::result::Result<(), Skip> {
        self.pause(scope)
            .map_or(Ok(()), |pause| pause::allows(pause, self.running(Some(scope)), self.now))
    }

    /// Whether the profile may start anything, were a slot free.
    fn is_available(&self, name: &str, profile: &ProfilePolicy) -> std::result::Result<(), Skip> {
        self.is_unpaused(name)?;
        if profile.is_agent && self.spending.is_spent(Some(name), &profile.limits) {
            let until = Some(self.spending.resets_at);
            return Err(Skip {
                until,
                ..Skip::new(Reason::DailyCost, "today's daily_cost is spent")
            });
        }
        Ok(())
    }

    /// `None` if the assignee is available. During its outage, the first of its chain of fallbacks that is.
    fn fallback_for(
        &self,
        task: &Task,
        assignee: Option<&str>,
        own: &'a ProfilePolicy,
    ) -> std::result::Result<Option<&'a str>, Skip> {
        let Some(assignee) = assignee else { return Ok(None) };
        let Err(mut skip) = self.is_available(assignee, own) else { return Ok(None) };
        if !self.pause(assignee).is_some_and(Pause::is_for_outage) {
            return Err(skip);
        }
        let next = |profile: &'a ProfilePolicy| {
            self.policy.profiles.get_key_value(profile.fallback.as_ref()?)
        };
        let chain = std::iter::successors(next(own), |(_, profile)| next(profile));
        // The chain may run in a circle.
        for (name, profile) in chain.take(self.policy.profiles.len()) {
            match self.is_available(name, profile) {
                // No other profile can do what a task's own command does.
                Ok(()) if task.command.is_some() => {
                    return Err(Skip { reach: Reach::Lane, ..skip });
                }
                Ok(()) => return Ok(Some(name)),
                Err(other) if other.ends_by_itself() && !skip.ends_by_itself() => skip = other,
                Err(_) => {}
            }
        }
        Err(skip)
    }

    fn has_room_for(&self, task: &Task, profile: &ProfilePolicy) -> std::result::Result<(), Skip> {
        let workspace = profile.workspace_for(task);
        let Some(least) = profile.limits.room_for(&workspace) else { return Ok(()) };
        match *self.free_space.get_or_init(|| self.tx.site.free_space()) {
            Some(free) if free < least.0 && !self.tx.site.has_workspace(task.id, &workspace) => {
                let detail =
                    format!("the disk has {} free, less than min_free_disk ({least})", Size(free));
                // Others that have run may still have their workspaces.
                let reach = if task.last_host.is_none() { Reach::Lane } else { Reach::None };
                Err(Skip { reach, ..Skip::new(Reason::LowDisk, detail) })
            }
            _ => Ok(()),
        }
    }

    /// The share of the day's budget to set aside for the task's run, if its worker needs one.
    fn budget_for(
        &self,
        task: &Task,
        name: Option<&str>,
        profile: &ProfilePolicy,
    ) -> std::result::Result<Option<f64>, Skip> {
        let others =
            self.hosts.iter().filter(|host| host.id != self.host && host.is_ticking(self.now));
        let elsewhere = others.map(|host| host.max_running).fold(0, u32::saturating_add);
        let free = (self.policy.max_running - self.on_host).saturating_add(elsewhere);
        let own_free =
            profile.max_running.map_or(free, |cap| free.min(cap - self.running(name).len() as u32));
        let Some(share) = self.spending.share(name, &profile.limits, [own_free, free]) else {
            return Ok(None);
        };
        if profile.is_agent && share <= 0.0 {
            return Err(Skip::new(
                Reason::Cap,
                "what is left of today's daily_cost is set aside for running tasks",
            ));
        }
        let most = profile.limits.max_cost.0.map_or(share, |most| most.0.min(share));
        Ok((profile.takes_budget && task.command.is_none()).then_some((most * 1e6).ceil() / 1e6))
    }

    /// On a shared board, a task may have come from anyone and be meant for another host.
    fn suits_this_host(
        &self,
        task: &Task,
        profile: &ProfilePolicy,
    ) -> std::result::Result<(), Skip> {
        if task.kept_env.as_ref().is_some_and(|kept| kept.file.is_some() && kept.host != self.host)
        {
            return Err(Skip::new(
                Reason::NoVariables,
                "its variables are on the host that added it",
            ));
        }
        let is_allowed = self.policy.allows_commands(profile);
        if (task.command.is_some() && !is_allowed) || !self.may_run_checks(task, profile) {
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
        match (self.policy.profile_for(task), name) {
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

/// Without its `.kb.toml`, a repository's work might go unchecked.
pub(super) fn has_usable_settings(profile: &ProfilePolicy) -> std::result::Result<(), Skip> {
    profile.fault.as_ref().map_or(Ok(()), |why| Err(Skip::new(Reason::BadSettings, why)))
}

/// A task that should have a sandbox never runs without one.
pub(super) fn can_confine(
    tx: &Tx,
    task: &Task,
    profile: &ProfilePolicy,
) -> std::result::Result<(), Skip> {
    let sandbox = profile.sandbox_for(task).or_else(|| profile.sandbox_for_commands_of(task));
    match sandbox.and_then(|_| tx.site.sandbox_obstacle()) {
        Some(why) => {
            let reach = if profile.sandbox.is_some() { Reach::All } else { Reach::None };
            Err(Skip { reach, ..Skip::new(Reason::NoSandbox, why) })
        }
        None => Ok(()),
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
