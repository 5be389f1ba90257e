//! Tasks.

use super::records::{Record, marks};
use super::{Params, Put, Tx};
use crate::{Result, RunId, Status, Task, TaskId, TaskRef, invalid};

#[derive(Debug, Clone, Default)]
pub struct TaskFilter {
    /// Any of these; empty for all.
    pub statuses: Vec<Status>,
    pub assignee: Option<String>,
    pub tenant: Option<String>,
    pub goal: Option<TaskId>,
    pub with_archived: bool,
    pub newest_first: bool,
    /// With a list, no task that is not in it.
    pub only: Option<Vec<TaskId>>,
    /// For a view that shows none.
    pub without_bodies: bool,
}

impl TaskFilter {
    /// All tasks but the archived, without their bodies.
    pub fn outlines() -> Self {
        Self { without_bodies: true, ..Self::default() }
    }
}

/// How much of a task to read. Its body and its list of parents can each be long.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Detail {
    Whole,
    NoBody,
    NoBodyOrParents,
}

impl Tx<'_> {
    pub(super) fn select_tasks(
        &self,
        detail: Detail,
        rest: &str,
        params: Params,
    ) -> Result<Vec<Task>> {
        const NOTHING: &str = "CAST(NULL AS TEXT)";
        const PARENTS: &str =
            "(SELECT string_agg(CAST(parent AS TEXT), ',') FROM parents WHERE child = tasks.id)";
        const BODY: &str = "(SELECT body FROM bodies WHERE task = tasks.id)";
        let body = if detail == Detail::Whole { BODY } else { NOTHING };
        let parents = if detail == Detail::NoBodyOrParents { NOTHING } else { PARENTS };
        let sql = format!(
            "SELECT id,{},{parents},{body} FROM tasks {rest}{}",
            Task::COLUMNS,
            self.row_lock::<Task>()
        );
        let last = Task::COLUMNS.split(',').count() + 1;
        self.rows(&sql, params, |row| {
            let parents = row.get::<Option<String>>(last)?.unwrap_or_default();
            let mut parents: Vec<TaskId> = parents.split(',').flat_map(str::parse).collect();
            parents.sort();
            Ok(Task { parents, body: row.get(last + 1)?, ..Task::from_row(row)? })
        })
    }

    pub fn task(&self, id: TaskId) -> Result<Task> {
        self.named(&TaskRef::Id(id))
    }

    /// A task without its body.
    pub fn outline(&self, id: TaskId) -> Result<Task> {
        self.must_find(Detail::NoBody, &TaskRef::Id(id))
    }

    pub fn id_of(&self, name: &TaskRef) -> Result<TaskId> {
        Ok(self.in_brief(name)?.id)
    }

    /// Without its body or parents.
    pub fn in_brief(&self, name: &TaskRef) -> Result<Task> {
        self.must_find(Detail::NoBodyOrParents, name)
    }

    pub fn named(&self, name: &TaskRef) -> Result<Task> {
        self.must_find(Detail::Whole, name)
    }

    /// A key is taken as it is spelled.
    pub fn find(&self, name: &TaskRef) -> Result<Option<Task>> {
        self.find_exactly(Detail::Whole, name)
    }

    /// Without its body or parents.
    pub fn find_in_brief(&self, name: &TaskRef) -> Result<Option<Task>> {
        self.find_with(Detail::NoBodyOrParents, name)
    }

    fn must_find(&self, detail: Detail, name: &TaskRef) -> Result<Task> {
        self.find_with(detail, name)?.ok_or_else(|| {
            invalid!("there is no {name} on this board; `kb list` shows what there is")
        })
    }

    /// `#7` is task 7, unless a key is spelled so.
    fn find_with(&self, detail: Detail, name: &TaskRef) -> Result<Option<Task>> {
        match (self.find_exactly(detail, name)?, name.hashed_id()) {
            (None, Some(id)) => self.find_exactly(detail, &TaskRef::Id(id)),
            (found, _) => Ok(found),
        }
    }

    fn find_exactly(&self, detail: Detail, name: &TaskRef) -> Result<Option<Task>> {
        let mut found = match name {
            TaskRef::Id(id) => self.select_tasks(detail, "WHERE id = ?", &[id])?,
            TaskRef::Key(key) => self.select_tasks(detail, "WHERE key = ?", &[key])?,
        };
        Ok(found.pop())
    }

    /// A page of tasks in id order, from just past `after`, or from the start for id 0.
    pub fn tasks(&self, filter: &TaskFilter, after: TaskId, limit: u32) -> Result<Vec<Task>> {
        if filter.only.as_ref().is_some_and(Vec::is_empty) {
            return Ok(Vec::new());
        }
        let (past, order, after) = match (filter.newest_first, after) {
            (false, _) => (">", "", after),
            (true, TaskId(0)) => ("<", "DESC", TaskId(i64::MAX)),
            (true, _) => ("<", "DESC", after),
        };
        let mut rest = format!("WHERE id {past} ?");
        let mut params: Vec<&dyn Put> = vec![&after];
        if !filter.statuses.is_empty() {
            rest += &format!(" AND status IN ({})", marks(filter.statuses.len()));
            params.extend(filter.statuses.iter().map(|status| status as &dyn Put));
        }
        for (column, value) in [("assignee", &filter.assignee), ("tenant", &filter.tenant)] {
            if let Some(value) = value {
                rest += &format!(" AND {column} = ?");
                params.push(value);
            }
        }
        if let Some(goal) = &filter.goal {
            rest += " AND goal = ?";
            params.push(goal);
        }
        if let Some(ids) = &filter.only {
            rest += &format!(" AND id IN ({})", marks(ids.len()));
            params.extend(ids.iter().map(|id| id as &dyn Put));
        }
        if !filter.with_archived {
            rest += " AND archived_at IS NULL";
        }
        params.push(&limit);
        let detail = if filter.without_bodies { Detail::NoBody } else { Detail::Whole };
        self.select_tasks(detail, &format!("{rest} ORDER BY id {order} LIMIT ?"), &params)
    }

    /// How many tasks have each status. Those that are done, which are most, are not read.
    pub fn counts(&self, tenant: Option<&str>) -> Result<Vec<(Status, i64)>> {
        let (all, some) = match tenant {
            None => ("SELECT count(*) FROM tasks", "SELECT count(*) FROM tasks WHERE status = ?"),
            Some(_) => (
                "SELECT count(*) FROM tasks WHERE tenant = ?",
                "SELECT count(*) FROM tasks WHERE tenant = ? AND status = ?",
            ),
        };
        let tenant: Vec<&dyn Put> = tenant.iter().map(|name| name as &dyn Put).collect();
        let mut done = self.value::<i64>(all, &tenant)?;
        let mut counts = Vec::new();
        for status in Status::ALL.into_iter().filter(|&status| status != Status::Done) {
            let count: i64 = self.value(some, &[&tenant[..], &[&status]].concat())?;
            counts.push((status, count));
            done -= count;
        }
        counts.insert(counts.len() - 1, (Status::Done, done));
        Ok(counts)
    }

    /// `todo` tasks whose parents are done and whose time has come, and goals with no open task.
    pub fn due(&self, limit: u32) -> Result<Vec<Task>> {
        self.select_tasks(
            Detail::Whole,
            "INDEXED BY tasks_due WHERE status = 'todo' AND waiting_on = 0 \
             AND coalesce(held, '') <> 'draft' AND coalesce(not_before, 0) <= ? \
             AND (held IS NULL OR NOT EXISTS (SELECT 1 FROM tasks AS part WHERE part.goal = tasks.id \
             AND part.status IN ('todo', 'ready', 'running', 'review', 'landing', 'blocked'))) LIMIT ?",
            &[&self.now.wall, &limit],
        )
    }

    /// A goal's tasks, drafts included, without their bodies.
    pub fn tasks_of(&self, goal: TaskId) -> Result<Vec<Task>> {
        self.select_tasks(Detail::NoBody, "WHERE goal = ? AND delegated = 0 ORDER BY id", &[&goal])
    }

    /// The goals that wait for their tasks.
    pub fn waiting_goals(&self) -> Result<Vec<TaskId>> {
        self.values("SELECT id FROM tasks INDEXED BY tasks_goals WHERE status = 'todo' AND held = 'tasks' ORDER BY id", &[])
    }

    /// The tasks that are `landing`.
    pub fn landing_tasks(&self) -> Result<Vec<Task>> {
        self.select_tasks(Detail::Whole, "WHERE status = 'landing' ORDER BY id", &[])
    }

    /// One assignee's ready tasks in claiming order, from just past `after`.
    /// With no assignee, those that carry a command. They have neither bodies nor parents.
    pub fn queue(
        &self,
        assignee: Option<&str>,
        tenant: Option<&str>,
        after: Option<&Task>,
        limit: u32,
    ) -> Result<Vec<Task>> {
        let assignee = assignee.unwrap_or("");
        let mut rest = "INDEXED BY tasks_queue WHERE status = 'ready' \
             AND coalesce(pending_review, assignee, command) IS NOT NULL \
             AND coalesce(pending_review, assignee, '') = ?"
            .to_owned();
        let mut params: Vec<&dyn Put> = vec![&assignee];
        if let Some(tenant) = &tenant {
            rest += " AND tenant = ?";
            params.push(tenant);
        }
        if let Some(Task { priority, id, .. }) = after {
            rest += " AND priority <= ? AND (priority < ? OR id > ?)";
            params.extend([priority as &dyn Put, priority, id]);
        }
        // PostgreSQL would plan the statement anew each time, were its limit a parameter.
        rest += &format!(" ORDER BY priority DESC, id LIMIT {limit}");
        self.select_tasks(Detail::NoBodyOrParents, &rest, &params)
    }

    /// The ids of ready tasks in claiming order, whoever may take them.
    pub fn ready(&self, assignee: Option<&str>, tenant: Option<&str>) -> Result<Vec<TaskId>> {
        self.values(
            "SELECT id FROM tasks WHERE status = 'ready' AND (?1 IS NULL OR coalesce(pending_review, assignee) = ?1) \
             AND (?2 IS NULL OR tenant = ?2) ORDER BY priority DESC, id",
            &[&assignee, &tenant],
        )
    }

    /// Each that a task names. A delegated one only borrows its caller's directory.
    pub fn named_workspaces(&self) -> Result<Vec<crate::Workspace>> {
        self.values(
            "SELECT DISTINCT workspace FROM tasks WHERE workspace IS NOT NULL AND delegated = 0",
            &[],
        )
    }

    /// The delegated tasks that were given a clone of their own.
    pub fn delegated_with_clones(&self) -> Result<Vec<TaskId>> {
        self.values("SELECT id FROM tasks WHERE delegated = 1 AND branch IS NOT NULL", &[])
    }

    pub fn count_added_by(&self, run: RunId) -> Result<u32> {
        self.value("SELECT count(*) FROM tasks WHERE added_by = ?", &[&run])
    }

    pub fn added_by(&self, run: RunId) -> Result<Vec<TaskId>> {
        self.values("SELECT id FROM tasks WHERE added_by = ? ORDER BY id", &[&run])
    }

    pub(crate) fn insert_task(&self, task: &mut Task) -> Result<()> {
        task.created_at = self.now.wall;
        task.updated_at = self.now.wall;
        task.id = TaskId(self.insert(task)?);
        self.insert_body(task)
    }

    pub(super) fn insert_body(&self, task: &Task) -> Result<()> {
        let Some(body) = &task.body else { return Ok(()) };
        self.execute("INSERT INTO bodies (task, body) VALUES (?, ?)", &[&task.id, body])
    }

    pub(crate) fn save_body(&self, task: &Task) -> Result<()> {
        self.execute("DELETE FROM bodies WHERE task = ?", &[&task.id])?;
        self.insert_body(task)
    }

    /// Saves all but its body and its parents.
    pub(crate) fn save_task(&self, task: &mut Task) -> Result<()> {
        task.updated_at = self.now.wall;
        self.update(task)
    }

    /// Saves only what a claim changes.
    pub(crate) fn save_claimed_task(&self, task: &mut Task) -> Result<()> {
        task.updated_at = self.now.wall;
        self.update_columns(task, |column| {
            [
                "status",
                "run",
                "retry_at",
                "workspace",
                "branch",
                "land",
                "stack",
                "reviewer",
                "gate",
                "escalation",
                "pending_review",
                "updated_at",
            ]
            .contains(&column)
        })
    }

    /// Saves a task with the times that it has.
    pub(crate) fn backdate_task(&self, task: &Task) -> Result<()> {
        self.update(task)
    }
}
