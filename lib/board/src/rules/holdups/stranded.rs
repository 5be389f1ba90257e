//! The tasks that wait for one which no tick will finish.

use crate::rules::landing::queue;
use crate::*;
use std::collections::{BTreeMap, BTreeSet};

pub struct Stranded {
    pub parent: TaskId,
    /// The parent's status.
    pub status: Status,
    /// The open tasks that cannot start or land without it.
    pub tasks: BTreeSet<TaskId>,
    /// The parent's children through which they wait. To unlink these sets them free.
    /// One may be done, with work that has not landed.
    pub children: BTreeSet<TaskId>,
}

/// Each task with this status that others wait for, whether to start or to land.
pub fn stranded(tx: &Tx, status: Status, tenant: Option<&str>) -> Result<Vec<Stranded>> {
    let mut groups = BTreeMap::new();
    let mut note = |parent, child, task| {
        let (tasks, children) = Default::default();
        let group = groups.entry(parent).or_insert(Stranded { parent, status, tasks, children });
        group.tasks.insert(task);
        group.children.insert(child);
    };
    for (parent, child) in tx.waiting_under(status, tenant)? {
        note(parent, child, child);
    }
    for task in tx.landing_tasks()? {
        let is_wanted = tenant.is_none() || task.tenant.as_deref() == tenant;
        if !is_wanted || task.landing_run().is_some() {
            continue;
        }
        for (ancestor, children) in queue::unlanded_links(tx, &task)? {
            if ancestor.status == status {
                children.into_iter().for_each(|child| note(ancestor.id, child, task.id));
            }
        }
    }
    Ok(groups.into_values().collect())
}
