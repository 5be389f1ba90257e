//! Choosing ready tasks, and leasing them.
//!
//! The choice and the lease are made in one write transaction, so of any number
//! of racing claimers exactly one gets a task, and none passes a cap.

mod insert;
mod landing_skips;
mod landings;
mod queues;
mod slots;
mod stuck;
mod takeover;

pub use landings::batch_of;
pub use stuck::Sample;
pub use takeover::Taken;

use super::skip::{Reason, Skip};
use super::status::{self, Transition, wrong_status};
use super::work;
use crate::limits::Size;
use crate::policy::{Policy, ProfilePolicy};
use crate::time::{Time, Window};
use crate::*;
use queues::Queues;
use serde_json::json;
use slots::{Seat, Slots};
use std::iter;

/// Who claims, and which tasks they want.
#[derive(Clone, Copy)]
pub struct Claimer<'a> {
    pub policy: &'a Policy,
    pub host: &'a str,
    pub assignee: Option<&'a str>,
    pub tenant: Option<&'a str>,
}

struct Choice<'t> {
    seated: Vec<(Task, Seat<'t>)>,
    /// The `min_free_disk` that holds a task back.
    room_wanted: Option<Size>,
}

impl Claimer<'_> {
    /// The tasks that would be claimed now, in order, as [`Tx::queue`] gives them.
    pub fn choose(&self, tx: &Tx, most: usize) -> Result<Vec<Task>> {
        Ok(self.seat(tx, most)?.seated.into_iter().map(|(task, _)| task).collect())
    }

    /// Whether any task would be claimed now, and the `min_free_disk` that holds one back, if one does.
    pub fn glance(&self, tx: &Tx) -> Result<(bool, Option<Size>)> {
        self.seat(tx, 1).map(|choice| (!choice.seated.is_empty(), choice.room_wanted))
    }

    fn seat<'t>(&'t self, tx: &'t Tx, most: usize) -> Result<Choice<'t>> {
        let mut seated = Vec::new();
        let mut room_wanted = None;
        self.walk(tx, most.min(self.policy.max_running as usize), |task, seat| {
            match seat {
                Ok(seat) if seated.len() < most => seated.push((task, seat)),
                Err(skip) if skip.reason == Reason::LowDisk => {
                    let profile = self.profile(&task.for_next_run());
                    room_wanted = profile.limits.room_for(&profile.workspace_for(&task));
                }
                _ => {}
            }
            seated.len() < most
        })?;
        Ok(Choice { seated, room_wanted })
    }

    pub fn claim(&self, tx: &Tx, most: usize) -> Result<Vec<(Task, Run)>> {
        let lease = |(mut task, seat): (Task, Seat)| {
            if task.pending_review().is_none() {
                settle(&mut task, &seat.profile);
            }
            self.seated_run(tx, &task.for_next_run(), &seat).map(|run| (task, run))
        };
        open_all(tx, self.seat(tx, most)?.seated.into_iter().map(lease).collect::<Result<_>>()?)
    }

    fn seated_run(&self, tx: &Tx, task: &Task, seat: &Seat) -> Result<Run> {
        let profile = &*seat.profile;
        let mut run = self.new_run(tx, task);
        if let Some(fallback) = seat.fallback {
            run.fallback_for = run.profile.replace(fallback.into());
            run.limits = profile.limits_for(task);
        }
        run.budget_usd = seat.budget;
        run.holds_dir = slots::exclusive_dir(task, profile);
        run.sandbox = profile.sandbox_for(task);
        run.expire_in(run.limits.pickup.0, &tx.now);
        if task.pending_review().is_some() {
            make_review(tx, &mut run)?;
        } else if task.is_goal() && !task.awaits_check() {
            if let Some(sandbox) = &mut run.sandbox {
                sandbox.may_assign = self.policy.profiles_for_planner(task.assignee.as_deref());
            }
            run.kind = RunKind::Plan;
            run.role = Role::Leaf;
        } else {
            work::make_check_if_pending(tx, task, &mut run)?;
        }
        Ok(run)
    }

    /// Every ready task in order, with why it would be skipped.
    pub fn explain(&self, tx: &Tx) -> Result<Vec<(TaskId, Option<Skip>)>> {
        let mut slots = Slots::new(tx, self.policy, self.host)?;
        let ready = tx.ready(self.assignee, self.tenant)?.into_iter();
        ready.map(|id| Ok((id, slots.admit(&tx.outline(id)?).err()))).collect()
    }

    /// `None` if nothing runs, can start or awaits a retry. Otherwise the next
    /// time, if there is one, at which a wait ends.
    pub fn outlook(&self, tx: &Tx) -> Result<Option<Option<Time>>> {
        let running = store::TaskFilter {
            statuses: vec![Status::Running],
            tenant: self.tenant.map(Into::into),
            ..store::TaskFilter::outlines()
        };
        let mut busy = !tx.tasks(&running, TaskId(0), 1)?.is_empty() || !tx.due(1)?.is_empty();
        let mut waits = Vec::new();
        self.walk(tx, 1, |_, seat| {
            let skip = seat.err();
            busy |= skip.as_ref().is_none_or(Skip::ends_by_itself);
            waits.extend(skip.and_then(|skip| skip.until));
            true
        })?;
        if let Some(retry_at) = self.landing_outlook(tx)? {
            busy = true;
            waits.extend(retry_at);
        }
        Ok(busy.then(|| waits.into_iter().min()))
    }

    /// The task that a manual claim would take: the one named, or the next.
    pub fn choose_manual(&self, tx: &Tx, name: Option<&TaskRef>) -> Result<Option<Task>> {
        let Some(name) = name else {
            for id in tx.ready(self.assignee, self.tenant)? {
                let task = tx.task(id)?;
                // A claimer on another host may have won it since the list was read.
                if task.status == Status::Ready
                    && task.pending_review().is_none()
                    && task.retry_at.is_none_or(|time| time <= tx.now.wall)
                {
                    return Ok(Some(task));
                }
            }
            return Ok(None);
        };
        let task = tx.named(name)?;
        match task.status {
            Status::Running => {
                return Err(Error::NotYours(format!("task {} is already claimed", task.id)));
            }
            Status::Ready | Status::Todo if task.queued_status(tx.now.wall) == Status::Ready => {}
            _ => return Err(wrong_status(&task, "only a ready task can be claimed")),
        }
        if let (Some(me), Some(other)) = (self.assignee, &task.assignee)
            && me != other
        {
            return Err(invalid!(
                "task {} is assigned to {other}; `kb edit --assignee` changes that",
                task.id
            ));
        }
        if self.tenant.is_some() && self.tenant != task.tenant.as_deref() {
            return Err(invalid!("task {} is not in that tenant", task.id));
        }
        Ok(Some(task))
    }

    /// Leases one task to a person or an outside program.
    pub fn claim_manual(
        &self,
        tx: &Tx,
        name: Option<&TaskRef>,
        ttl: Option<Window>,
    ) -> Result<Option<(Task, Run)>> {
        let Some(task) = self.choose_manual(tx, name)? else { return Ok(None) };
        let mut run = self.new_run(tx, &task);
        run.profile = run.profile.or(self.assignee.map(Into::into));
        run.kind = RunKind::Manual;
        run.started_at = Some(tx.now.wall);
        run.limits.ttl = ttl.unwrap_or(run.limits.ttl);
        run.expire_in(run.limits.ttl.0, &tx.now);
        open(tx, task, run).map(Some)
    }

    fn profile(&self, task: &Task) -> &ProfilePolicy {
        self.policy.profile_for(task).unwrap_or_else(|| self.policy.defaults.for_task(task))
    }

    fn new_run(&self, tx: &Tx, task: &Task) -> Run {
        let limits = self.profile(task).limits_for(task);
        Run { limits, host: self.host.into(), ..new_run(tx, task) }
    }

    /// Offers tasks a slot in claiming order, for as long as `visit` returns true.
    fn walk<'t>(
        &'t self,
        tx: &'t Tx,
        first_page: usize,
        mut visit: impl FnMut(Task, std::result::Result<Seat<'t>, Skip>) -> bool,
    ) -> Result<()> {
        let profiles = self.policy.profiles.keys().map(|name| Some(name.as_str()));
        let wanted = |queue: &Option<&str>| self.assignee.is_none() || self.assignee == *queue;
        let mut queues = Queues::new(
            tx,
            self.tenant,
            first_page,
            iter::once(None).chain(profiles).filter(wanted),
        );
        let mut slots = None;
        while let Some(task) = queues.pop()? {
            // An idle tick has no need of them.
            let slots = match &mut slots {
                Some(slots) => slots,
                None => slots.insert(Slots::new(tx, self.policy, self.host)?),
            };
            let seat = slots.admit(&task);
            if let Err(skip) = &seat {
                queues.skip(&task, skip.reach)?;
            }
            if !visit(task, seat) {
                break;
            }
        }
        Ok(())
    }
}

/// From here on a retry finds the same place, and the work meets the same gates, whatever the config then says.
fn settle(task: &mut Task, profile: &ProfilePolicy) {
    task.workspace = Some(profile.workspace_for(task));
    if task.repo().is_some() && task.land.is_none() {
        task.land.clone_from(&profile.landing.land);
    }
    if task.escalated_to().is_none() {
        let stronger = profile
            .escalate
            .clone()
            .filter(|name| task.command.is_none() && Some(name) != task.assignee.as_ref());
        task.escalation = stronger.map(|profile| Escalation { profile, has_begun: false });
    }
    // A goal has no work of its own, and its tasks have profiles of theirs.
    if task.is_goal() {
        return;
    }
    fix_branch(task);
    task.stack = task.stack.or(profile.landing.stack.then_some(true));
    if task.command.is_none() && task.reviewer.is_none() {
        task.reviewer.clone_from(&profile.reviewer);
    }
    task.reviewer = task.inherited().reviewer.or(task.reviewer.take());
    let demands = profile.demands_on(task);
    task.gate.demands = if task.awaits_check() { demands.or(&task.gate.demands) } else { demands };
}

fn make_review(tx: &Tx, run: &mut Run) -> Result<()> {
    run.kind = RunKind::Review;
    run.role = Role::Leaf;
    run.limits.finish = crate::limits::Finish::Call;
    // It runs the author's code, so it is confined if the author was.
    if run.sandbox.as_ref().is_none_or(|own| own.gives_way) {
        run.sandbox = tx.chosen_run(run.task, None)?.sandbox.or(run.sandbox.take());
    }
    Ok(())
}

pub(super) fn new_run(tx: &Tx, task: &Task) -> Run {
    Run {
        task: task.id,
        profile: task.assignee.clone(),
        claimed_at: tx.now.wall,
        secret: new_secret(),
        ..Run::default()
    }
}

/// 128 random bits, in hexadecimal.
pub fn new_secret() -> String {
    let mut random = [0; 16];
    getrandom::fill(&mut random).expect("the kernel has random bytes");
    format!("{:032x}", u128::from_le_bytes(random))
}

pub(super) fn open(tx: &Tx, task: Task, run: Run) -> Result<(Task, Run)> {
    Ok(open_all(tx, (vec![task], vec![run]))?.remove(0))
}

fn open_all(tx: &Tx, (mut tasks, mut runs): (Vec<Task>, Vec<Run>)) -> Result<Vec<(Task, Run)>> {
    insert::insert(tx, &mut runs)?;
    for (task, run) in tasks.iter_mut().zip(&runs) {
        let held = task.holds_children();
        if !run.is_review() {
            task.gate.turn.take_if(|turn| *turn != Turn::Check);
        }
        status::apply(task, Transition::Start(run.id), tx.now.wall)?;
        tx.save_claimed_task(task)?;
        status::tell_children(tx, task, held)?;
        emit_claim(tx, run)?;
    }
    Ok(tasks.into_iter().zip(runs).collect())
}

fn emit_claim(tx: &Tx, run: &Run) -> Result<()> {
    let mut payload =
        json!({"attempt": run.attempt, "profile": run.profile, "manual": run.is_manual()});
    if let Some(assignee) = &run.fallback_for {
        payload["fallback_for"] = json!(assignee);
    }
    if let Some(batch) = &run.batch {
        payload["landing"] = json!(batch.ids());
        payload["note"] =
            format!("to land {} on {}", text::tasks(&batch.ids()), batch.target).into();
    }
    tx.emit(run, EventKind::Claimed, payload)
}

/// A slug holds only letters, digits and hyphens, so any title makes a valid name.
pub(super) fn fix_branch(task: &mut Task) {
    if task.repo().is_some() && task.branch.is_none() {
        let name = format!("kb/{}-{}", task.id, text::head(&slug::slugify(&task.title), 40));
        task.branch = Some(name.trim_end_matches('-').into());
    }
}
