//! Claiming the next landing run of each merge queue.
//!
//! A landing takes no slot, so that busy workers never keep finished work
//! waiting. A queue has one open run at a time, on whichever host.

use super::{Claimer, emit_claim, insert, new_run};
use crate::policy::ProfilePolicy;
use crate::rules::landing::{queue, request, search, turns};
use crate::time::Time;
use crate::*;
use std::collections::BTreeMap;

impl Claimer<'_> {
    /// The batches that would be claimed now.
    pub fn choose_landings(&self, tx: &Tx) -> Result<Vec<Batch>> {
        let tasks = tx.landing_tasks()?;
        if tasks.is_empty() || self.starts_nothing(tx)? {
            return Ok(Vec::new());
        }
        let mut queues = BTreeMap::<_, Vec<_>>::new();
        for task in tasks {
            let is_free = turns::ahead_of(tx, &task)?.is_none() && !request::is_waiting(tx, &task)?;
            if task.landing_run().is_some() || is_free {
                queues.entry(queue::name_of(&task)).or_default().push(task);
            }
        }
        let mut batches = Vec::new();
        for (name, mut tasks) in queues {
            if tasks.iter().any(|task| task.landing_run().is_some()) {
                continue;
            }
            tasks.retain(|task| self.can_land(tx, task));
            batches.extend(self.next_batch(tx, &tx.queue_state(&name)?, tasks)?);
        }
        Ok(batches)
    }

    /// It needs a transaction that excludes other writers, since it changes a whole batch of tasks.
    pub fn claim_landings(&self, tx: &Tx, most: usize) -> Result<Vec<(Task, Run)>> {
        turns::settle_repairs(tx)?;
        let batches = self.choose_landings(tx)?.into_iter().take(most);
        batches.map(|batch| self.open_landing(tx, batch)).collect()
    }

    /// As [`Claimer::outlook`], for the merge queues.
    pub(super) fn landing_outlook(&self, tx: &Tx) -> Result<Option<Option<Time>>> {
        let mut tasks = tx.landing_tasks()?;
        tasks.retain(|task| self.tenant.is_none() || self.tenant == task.tenant.as_deref());
        if tasks.is_empty() {
            return Ok(None);
        }
        let passing = tasks.iter().filter_map(Task::wait).filter(|wait| !wait.needs_person());
        let retry_at =
            passing.filter_map(|wait| wait.retry_at).filter(|&at| at > tx.now.wall).min();
        let is_busy = retry_at.is_some()
            || tasks.iter().any(|task| task.landing_run().is_some())
            || !self.choose_landings(tx)?.is_empty();
        Ok(is_busy.then_some(retry_at))
    }

    fn starts_nothing(&self, tx: &Tx) -> Result<bool> {
        Ok(tx.pause(Pause::BOARD)?.is_on() || self.why_host_lands_nothing(tx)?.is_some())
    }

    fn can_land(&self, tx: &Tx, task: &Task) -> bool {
        let is_wanted = (self.tenant.is_none() || self.tenant == task.tenant.as_deref())
            && (self.assignee.is_none() || self.assignee == task.assignee.as_deref());
        let suits_this_host = self.why_host_cannot_land(tx, task).is_none();
        let still_waits = task.wait().is_some_and(|wait| {
            let is_here = wait.host == self.host;
            let has_new_settings = is_here && wait.settings != self.alone(task).settings;
            !has_new_settings && !queue::is_over(tx, wait, is_here)
        });
        is_wanted && suits_this_host && !still_waits
    }

    /// The tasks at the head of the queue that are checked alike, or the next step of a search.
    fn next_batch(&self, tx: &Tx, state: &QueueState, tasks: Vec<Task>) -> Result<Option<Batch>> {
        let mut stacked = Vec::new();
        for task in tasks.iter().filter(|task| !task.parents.is_empty()) {
            let undone = queue::undone_ancestors(tx, task)?;
            if request::stackable_on(tx, &undone)?.is_some() && self.alone(task).is_pull_request() {
                stacked.push(task.id);
            }
        }
        let tasks = queue::in_order(tx, tasks, &stacked)?;
        if let Some(batch) = self.continue_search(state, &tasks) {
            return Ok(Some(batch));
        }
        let Some(first) = tasks.first() else { return Ok(None) };
        let mut batch = self.alone(first);
        // What a hook has refused goes alone, which shows whose fault that was.
        let was_refused =
            |task: &Task| task.wait().is_some_and(|wait| wait.obstacle == Obstacle::Hook);
        let most = if batch.is_pull_request() || was_refused(first) {
            1
        } else {
            self.profile(first).landing.land_batch.get()
        };
        let others = tasks.iter().take(most as usize).skip(1).take_while(|task| !was_refused(task));
        let others = others.map(|task| self.alone(task));
        let settings = batch.settings.clone();
        batch.tasks.extend(
            others.take_while(|other| other.settings == settings).flat_map(|other| other.tasks),
        );
        Ok(Some(batch))
    }

    /// `None` if there is no search, or one of its suspects has changed or cannot land now.
    fn continue_search(&self, state: &QueueState, tasks: &[Task]) -> Option<Batch> {
        let search = state.search.as_ref()?;
        let find = |(id, commit): &(TaskId, String)| {
            let task = tasks.iter().find(|task| task.id == *id)?;
            let batch = self.alone(task);
            (task.work.as_ref()?.commit == *commit && batch.settings == state.settings)
                .then_some(batch)
        };
        let suspects: Vec<Batch> = search.suspects.iter().map(find).collect::<Option<_>>()?;
        let next = search::next(state, search);
        Some(Batch {
            tasks: suspects.iter().take(next.suspects).flat_map(|one| one.tasks.clone()).collect(),
            baseline: next.baseline,
            is_second_look: next.is_second_look,
            ..suspects.into_iter().next()?
        })
    }

    fn alone(&self, task: &Task) -> Batch {
        let batch = batch_of(task, self.profile(task));
        let missing = task.assignee.clone().filter(|name| !self.policy.profiles.contains_key(name));
        match missing {
            None => batch,
            Some(name) => {
                Batch { settings: text::digest(&name), missing_profile: Some(name), ..batch }
            }
        }
    }

    fn open_landing(&self, tx: &Tx, batch: Batch) -> Result<(Task, Run)> {
        let first = tx.task(batch.tasks[0].task)?;
        let mut run = Run {
            kind: RunKind::Landing,
            host: self.host.into(),
            limits: self.profile(&first).limits.clone(),
            sandbox: self.profile(&first).sandbox_for(&first),
            holds_queue: Some(batch.queue()),
            batch: Some(batch.clone()),
            ..new_run(tx, &first)
        };
        run.limits.finish = limits::Finish::Exit;
        run.expire_in(run.limits.pickup.0, &tx.now);
        insert::insert(tx, std::slice::from_mut(&mut run))?;
        for id in batch.ids() {
            let mut task = tx.task(id)?;
            task.run = (id == run.task).then_some(run.id);
            task.landing.get_or_insert_default().run = Some(run.id);
            tx.save_task(&mut task)?;
        }
        emit_claim(tx, &run)?;
        Ok((tx.task(run.task)?, run))
    }
}

/// The batch that would land `task` alone.
pub fn batch_of(task: &Task, profile: &ProfilePolicy) -> Batch {
    let demands = profile.demands_on(task).or(&task.gate.demands).and(&task.inherited());
    let asked = task.landing.as_ref().and_then(|landing| landing.method);
    let method = asked.or(demands.method).unwrap_or_default();
    let is_pull_request = method == LandMethod::Pr;
    let target = Target {
        branch: task.target().unwrap_or_default().into(),
        remote: method.remote(demands.remote.clone()),
    };
    // A pull request is checked where it is opened.
    let check = demands.landing_check().filter(|_| !is_pull_request).cloned();
    let has_agent = task.command.is_none() && profile.has_command;
    Batch {
        repo: task.repo().map(Into::into).unwrap_or_default(),
        settings: text::digest(&(
            &check,
            &target,
            is_pull_request,
            &profile.preparation,
            profile.sandbox_for(task),
        )),
        tasks: vec![Member { task: task.id, method, has_agent, result: None }],
        target,
        check,
        ..Batch::default()
    }
}
