//! The tasks that wait for one which no tick will finish.

use crate::*;

pub struct Stranded {
    pub parent: TaskId,
    /// The parent's status.
    pub status: Status,
    pub tasks: Vec<TaskId>,
}

/// Each task with this status that others wait for.
pub fn stranded(tx: &Tx, status: Status, tenant: Option<&str>) -> Result<Vec<Stranded>> {
    let links = tx.waiting_under(status, tenant)?;
    let group = |links: &[(TaskId, TaskId)]| Stranded {
        parent: links[0].0,
        status,
        tasks: links.iter().map(|link| link.1).collect(),
    };
    Ok(links.chunk_by(|a, b| a.0 == b.0).map(group).collect())
}
