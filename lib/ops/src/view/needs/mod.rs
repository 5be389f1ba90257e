//! The one answer to "what needs me?". Status, report, review, watch, the page and notices all show it.

mod finding;
mod forge;
mod need;
pub mod queue;
mod remedy;

pub use finding::{Check, Finding, bad_config, problem};
pub use need::Need;
pub use remedy::Remedy;

use super::{Risk, collisions};
use anyhow::Result;
use kb_board::rules::{claim::Claimer, holdups, landing};
use kb_board::{Board, Status, Task, TaskId};
use kb_host::Home;
use std::collections::{BTreeMap, BTreeSet};

/// Of the blocked tasks, and of those in review, so many are in a view that is not a report.
pub const LISTED: u32 = 100;

/// The riskiest are chosen from among so many.
const RANKED: u32 = 500;

/// Among changes that are alike, those with a doubt or a flag come first.
fn rank(task: &Task) -> impl Ord + use<> {
    let flag = task.work.as_ref().and_then(|work| work.flags.first()).map(|flag| flag.kind);
    let risk = Risk::of(task).unwrap_or(Risk::Unchecked);
    (task.status == Status::Review).then_some((risk, task.reason.is_none(), flag.is_none(), flag))
}

/// What holds up many tasks comes first. Then up to `most` each of the blocked tasks
/// and of those in review, the riskiest first, what cannot land, and the pull requests that wait for a person.
pub fn list(home: &Home, board: &mut Board, tenant: Option<&str>, most: u32) -> Result<Vec<Need>> {
    let (config, host) = (home.config(), home.host_id()?);
    let (config, broken) = match config {
        Ok(config) => (Some(config), None),
        Err(why) => (None, Some(bad_config(why))),
    };
    let policy = config.as_ref().map(|config| config.policy());
    let claimer =
        policy.as_ref().map(|policy| Claimer { policy, host: &host, assignee: None, tenant });
    let (mut needs, unlanded, tips) = board.read(|tx| {
        let mut holdups = holdups::find(tx, claimer, tenant, most.max(RANKED))?;
        holdups.undecided.sort_by_cached_key(rank);
        let by_status = holdups.undecided.chunk_by(|one, next| one.status == next.status);
        holdups.undecided =
            by_status.flat_map(|alike| alike.iter().take(most as usize)).cloned().collect();
        let mut findings = queue::pauses(home, &holdups);
        findings.extend(broken);
        if let (Some(config), Some(claimer)) = (&config, claimer) {
            findings.extend(queue::ticks(tx, home, config, claimer)?);
        }
        findings.extend(queue::waiting_tasks(tx, home, &holdups));
        if let Some(config) = &config {
            findings.extend(queue::sinks(tx, home, config)?);
        }
        findings.extend(forge::failures(tx, home, config.as_ref())?);
        // A cooldown is listed, though it ends by itself.
        findings.retain(|found| found.problem || found.check == Check::Paused);

        let mut needs = Vec::new();
        for found in findings {
            needs.push(Need::of_finding(tx, home, found)?);
        }
        let mut unlanded = holdups.undecided.clone();
        unlanded.retain(|task| task.status == Status::Review);
        if !unlanded.is_empty() {
            unlanded.extend(tx.landing_tasks()?);
        }
        for task in holdups.undecided {
            needs.push(Need::of_task(tx, home, config.as_ref(), task)?);
        }
        for tasks in holdups.cannot_land.into_values() {
            let mut tasks = tasks.into_iter();
            if let Some(first) = tasks.next() {
                let holds_up = tasks.map(|task| task.id).collect();
                needs.push(Need { holds_up, ..Need::of_task(tx, home, config.as_ref(), first)? });
            }
        }
        for task in holdups.on_forge {
            needs.push(Need::of_task(tx, home, config.as_ref(), task)?);
        }
        let mut tips = BTreeMap::new();
        for name in BTreeSet::from_iter(unlanded.iter().map(landing::queue::name_of)) {
            tips.extend(tx.queue_state(&name)?.last_move.map(|(_, commit)| (name, commit)));
        }
        Ok((needs, unlanded, tips))
    })?;
    let mut collisions = collisions::among(home, &unlanded, &tips);
    for need in needs.iter_mut().filter(|need| need.kind == "review") {
        need.conflicts = need.task.and_then(|task| collisions.remove(&task)).unwrap_or_default();
    }
    Ok(needs)
}

/// The entry that the task has now, however long the list is. It lacks its `conflicts`.
pub fn of_task(home: &Home, board: &mut Board, id: TaskId) -> Result<Option<Need>> {
    let config = home.config().ok();
    Ok(board.read(|tx| {
        let task = tx.outline(id)?;
        let is_needed = matches!(task.status, Status::Blocked | Status::Review)
            || landing::queue::is_stuck(tx, &task)
            || landing::request::needs_person(tx, &task)?;
        is_needed.then(|| Need::of_task(tx, home, config.as_ref(), task)).transpose()
    })?)
}

/// Whether the entry is of a task that has moved on since it was read.
pub fn is_outdated(home: &Home, board: &mut Board, need: &Need) -> Result<bool> {
    let Some(task) = need.task else { return Ok(false) };
    Ok(of_task(home, board, task)?.is_none_or(|now| now.version != need.version))
}
