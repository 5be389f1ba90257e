//! The ready tasks that no tick will start until a person acts, found without reading them all.

use super::{Claimer, slots::Slots};
use crate::rules::skip::Skip;
use crate::{Result, TaskId, Tx};
use std::collections::BTreeMap;

pub struct Sample {
    pub skips: BTreeMap<TaskId, Skip>,
    /// There may be more with the same reasons.
    pub is_cut: bool,
}

impl Claimer<'_> {
    /// It has every reason, each with up to `most` of an assignee's tasks.
    pub fn sample_of_the_stuck(&self, tx: &Tx, most: u32) -> Result<Sample> {
        let lasts = |skip: &Skip| !skip.ends_by_itself();
        let mut sample = Sample { skips: BTreeMap::new(), is_cut: false };
        // The walk meets one task of each kind that a profile is kept from.
        let mut assignees = Vec::new();
        self.walk(tx, 1, |task, seat| {
            if let Some(skip) = seat.err().filter(lasts) {
                sample.skips.insert(task.id, skip);
                assignees.push(task.for_next_run().assignee.clone());
            }
            sample.skips.len() < most as usize
        })?;
        let mut lists = Vec::new();
        for name in tx.awaited_assignees()? {
            match name {
                None => lists.push(tx.unassigned(self.tenant, most)?),
                Some(name) if !self.policy.profiles.contains_key(&name) => {
                    assignees.push(Some(name))
                }
                Some(_) => {}
            }
        }
        assignees.sort();
        assignees.dedup();
        for name in assignees {
            lists.push(tx.queue(name.as_deref(), self.tenant, None, most)?);
        }
        for tasks in lists {
            sample.is_cut |= tasks.len() == most as usize;
            let mut slots = Slots::new(tx, self.policy, self.host)?;
            let skip = |task: &crate::Task| Some((task.id, slots.admit(task).err().filter(lasts)?));
            sample.skips.extend(tasks.iter().filter_map(skip));
        }
        Ok(sample)
    }
}
