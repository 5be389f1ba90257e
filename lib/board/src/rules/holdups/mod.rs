//! What on the board needs a person. The list that every view shows is made from this.
//!
//! Every open task either can be moved by a tick, or waits, directly or through
//! others, for something that is found here.

mod other_hosts;
mod stranded;
mod unclaimable;

pub use other_hosts::OVERDUE;
pub use stranded::{Stranded, stranded};
pub use unclaimable::Unclaimable;

use super::claim::Claimer;
use super::landing;
use crate::store::TaskFilter;
use crate::*;
use std::collections::BTreeMap;

pub struct Holdups {
    /// The pauses, and the cooldowns that have not run out.
    pub pauses: Vec<Pause>,
    pub unclaimable: Vec<Unclaimable>,
    /// The tasks that wait for a cancelled one.
    pub stranded: Vec<Stranded>,
    /// The blocked tasks, and then those in review.
    pub undecided: Vec<Task>,
    /// The tasks whose landing has met a lasting obstacle, under each reason.
    pub cannot_land: BTreeMap<String, Vec<Task>>,
    /// The tasks whose pull request waits for a person.
    pub on_forge: Vec<Task>,
}

/// Finds up to `most` each of the blocked tasks and of those in review, and all the rest.
/// A host whose config is broken has no `claimer`, and cannot tell what is unclaimable.
pub fn find(tx: &Tx, claimer: Option<Claimer>, tenant: Option<&str>, most: u32) -> Result<Holdups> {
    let mut pauses = tx.pauses()?;
    pauses.retain(|pause| pause.reason.is_some() || pause.until > Some(tx.now.wall));

    let unclaimable = match claimer {
        Some(claimer) => unclaimable::find(tx, claimer)?,
        None => Vec::new(),
    };

    let mut undecided = Vec::new();
    for status in [Status::Blocked, Status::Review] {
        let filter = TaskFilter {
            statuses: vec![status],
            tenant: tenant.map(Into::into),
            ..TaskFilter::outlines()
        };
        undecided.extend(tx.tasks(&filter, TaskId(0), most)?);
    }

    let mut cannot_land = landing::queue::stuck(tx)?;
    cannot_land.retain(|_, tasks| {
        tasks.retain(|task| tenant.is_none() || task.tenant.as_deref() == tenant);
        !tasks.is_empty()
    });

    let mut on_forge = Vec::new();
    for task in tx.landing_tasks()? {
        let is_wanted = tenant.is_none() || task.tenant.as_deref() == tenant;
        if is_wanted && landing::request::needs_person(tx, &task)? {
            on_forge.push(task);
        }
    }

    let stranded = stranded(tx, Status::Cancelled, tenant)?;
    Ok(Holdups { pauses, unclaimable, stranded, undecided, cannot_land, on_forge })
}
