//! The tasks that this host will not claim until a person acts.

use super::other_hosts::OtherHosts;
use crate::rules::claim::{Claimer, Sample};
use crate::rules::skip::Reason;
use crate::*;
use std::collections::BTreeMap;

/// Of each assignee's ready tasks, so many are looked at. Live views ask every second.
const SAMPLE: u32 = 200;

/// The tasks that are passed over for one reason.
pub struct Unclaimable {
    pub reason: Reason,
    pub detail: String,
    pub tasks: Vec<TaskId>,
    /// They are `landing`, and not `ready`.
    pub is_landing: bool,
    /// There may be more such tasks.
    pub is_cut: bool,
    /// False if another host of a shared board may yet take them.
    pub needs_person: bool,
}

pub(super) fn find(tx: &Tx, claimer: Claimer) -> Result<Vec<Unclaimable>> {
    let Sample { skips, is_cut } = claimer.sample_of_the_stuck(tx, SAMPLE)?;
    let pauses = tx.pauses()?;
    let other_hosts = OtherHosts::read(tx, claimer.host)?;
    let mut skipped = Vec::new();
    for (task, skip) in skips {
        // A pause has an entry of its own, but a `max_running` of 0 has none.
        if skip.reason != Reason::Paused || !is_paused(&pauses, &tx.outline(task)?) {
            skipped.push((task, skip, false));
        }
    }
    skipped
        .extend(claimer.skipped_landings(tx)?.into_iter().map(|(task, skip)| (task, skip, true)));

    let mut groups = BTreeMap::new();
    for (task, skip, is_landing) in skipped {
        let group = groups.entry((is_landing, skip.detail.clone())).or_insert(Unclaimable {
            reason: skip.reason,
            detail: skip.detail,
            tasks: Vec::new(),
            is_landing,
            is_cut: is_cut && !is_landing,
            needs_person: skip.reason == Reason::Unassigned,
        });
        group.tasks.push(task);
        group.needs_person = group.needs_person || !other_hosts.may_take(tx, task)?;
    }
    Ok(groups.into_values().collect())
}

/// Whether the board, or the profile that would run the task, waits for `kb resume`.
fn is_paused(pauses: &[Pause], task: &Task) -> bool {
    pauses.iter().any(|pause| pause.reason.is_some() && pause.covers(task))
}
