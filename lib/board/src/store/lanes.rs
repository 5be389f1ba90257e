//! One assignee's ready tasks, divided by what they may all be waiting for.

use super::{Tx, tasks::Detail};
use crate::{Result, Task, TaskId};

/// As the index `tasks_lanes` has it. It is empty for a task that has had a backoff.
const LANE: &str = "(CASE WHEN retry_at IS NOT NULL THEN '' ELSE \
    CASE WHEN command IS NULL OR pending_review IS NOT NULL THEN 'p' ELSE 'c' END \
    || CASE WHEN last_host IS NULL THEN 'n' ELSE 'r' END \
    || coalesce(workspace, '') END)";
const READY: &str = "INDEXED BY tasks_lanes WHERE status = 'ready' \
    AND coalesce(pending_review, assignee, command) IS NOT NULL \
             AND coalesce(pending_review, assignee, '') = ?1";

pub enum Lane {
    /// Tasks with one workspace, which are alike in having a command and in having run.
    Alike(String),
    /// Those whose backoff is over.
    Due,
    /// The one whose backoff ends next.
    BackingOff,
}

impl Tx<'_> {
    /// Whom ready tasks are for, from one row of an index each. `None` stands for tasks with no assignee and no command.
    pub(crate) fn awaited_assignees(&self) -> Result<Vec<Option<String>>> {
        let unassigned = "SELECT assignee FROM tasks INDEXED BY tasks_unassigned \
            WHERE status = 'ready' AND coalesce(pending_review, assignee, command) IS NULL LIMIT 1";
        let next = "SELECT coalesce(pending_review, assignee, '') FROM tasks INDEXED BY tasks_queue WHERE status = 'ready' \
            AND coalesce(pending_review, assignee, command) IS NOT NULL \
             AND coalesce(pending_review, assignee, '') > ? \
            ORDER BY coalesce(pending_review, assignee, '') LIMIT 1";
        let mut names = self.values(unassigned, &[])?;
        let mut last = String::new();
        while let Some(name) = self.values::<String>(next, &[&last])?.pop() {
            last.clone_from(&name);
            names.push(Some(name));
        }
        Ok(names)
    }

    /// The first ready tasks with no assignee and no command, without their bodies or parents.
    pub(crate) fn unassigned(&self, tenant: Option<&str>, limit: u32) -> Result<Vec<Task>> {
        let rest = "INDEXED BY tasks_unassigned WHERE status = 'ready' \
            AND coalesce(pending_review, assignee, command) IS NULL AND (?1 IS NULL OR tenant = ?1) ORDER BY id LIMIT ?2";
        self.select_tasks(Detail::NoBodyOrParents, rest, &[&tenant, &limit])
    }

    /// It reads one row of the index for each.
    pub(crate) fn lanes(&self, assignee: Option<&str>) -> Result<Vec<Lane>> {
        let sql =
            format!("SELECT {LANE} FROM tasks {READY} AND {LANE} > ?2 ORDER BY {LANE} LIMIT 1");
        let mut lanes = vec![Lane::Due, Lane::BackingOff];
        let mut name = String::new();
        while let Some(next) = self.values::<String>(&sql, &[&assignee.unwrap_or(""), &name])?.pop()
        {
            name.clone_from(&next);
            lanes.push(Lane::Alike(next));
        }
        Ok(lanes)
    }

    /// As [`Tx::queue`], for one lane.
    pub(crate) fn lane(
        &self,
        assignee: Option<&str>,
        lane: &Lane,
        tenant: Option<&str>,
        after: Option<&Task>,
        limit: u32,
    ) -> Result<Vec<Task>> {
        const IN_ORDER: &str =
            "AND priority <= ?6 AND (priority < ?6 OR id > ?7) ORDER BY priority DESC, id";
        let (name, time, comparison, order) = match lane {
            Lane::Alike(name) => (&**name, 0, "=", IN_ORDER),
            Lane::Due => ("", self.now.wall.0, "<=", IN_ORDER),
            Lane::BackingOff => ("", self.now.wall.0, ">", "ORDER BY coalesce(retry_at, 0)"),
        };
        let rest = format!(
            "{READY} AND {LANE} = ?2 AND coalesce(retry_at, 0) {comparison} ?3 \
             AND (?4 IS NULL OR tenant = ?4) {order} LIMIT ?5"
        );
        let (priority, id) = after.map_or((i64::MAX, TaskId(0)), |task| (task.priority, task.id));
        let params: super::driver::Params =
            &[&assignee.unwrap_or(""), &name, &time, &tenant, &limit, &priority, &id];
        let params = if let Lane::BackingOff = lane { &params[..5] } else { params };
        self.select_tasks(Detail::NoBodyOrParents, &rest, params)
    }
}
