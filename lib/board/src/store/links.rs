//! What tasks wait for: a parent's work, or with `after` only another's end.

use super::Tx;
use super::tasks::Detail;
use crate::{Result, Status, Task, TaskId};

impl Tx<'_> {
    pub fn parents(&self, child: TaskId) -> Result<Vec<TaskId>> {
        self.values("SELECT parent FROM parents WHERE child = ? ORDER BY parent", &[&child])
    }

    pub fn children(&self, parent: TaskId) -> Result<Vec<TaskId>> {
        self.values("SELECT child FROM parents WHERE parent = ? ORDER BY child", &[&parent])
    }

    /// The children without their bodies or parents, so that asking this of each of
    /// one child's parents takes linear time.
    pub fn children_in_brief(&self, parent: TaskId) -> Result<Vec<Task>> {
        let rest = "WHERE id IN (SELECT child FROM parents WHERE parent = ?) ORDER BY id";
        self.select_tasks(Detail::NoBodyOrParents, rest, &[&parent])
    }

    /// Each parent with this status and each child of it in `todo`, in that order.
    pub fn waiting_under(
        &self,
        status: Status,
        tenant: Option<&str>,
    ) -> Result<Vec<(TaskId, TaskId)>> {
        let sql = "SELECT parent, child FROM tasks AS above CROSS JOIN parents CROSS JOIN tasks AS below \
            WHERE above.status = ?1 AND parent = above.id AND below.id = child AND below.status = 'todo' \
            AND (?2 IS NULL OR below.tenant = ?2) ORDER BY parent, child";
        self.rows(sql, &[&status, &tenant], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    pub(crate) fn insert_link(&self, parent: TaskId, child: TaskId) -> Result<()> {
        self.execute("INSERT INTO parents (parent, child) VALUES (?, ?)", &[&parent, &child])
    }

    pub(crate) fn delete_link(&self, parent: TaskId, child: TaskId) -> Result<()> {
        self.execute("DELETE FROM parents WHERE parent = ? AND child = ?", &[&parent, &child])
    }

    /// Takes one off the count of each child of `parent`.
    pub(crate) fn stop_waiting_on(&self, parent: TaskId) -> Result<()> {
        self.execute(
            "UPDATE tasks SET waiting_on = waiting_on - 1 \
             WHERE id IN (SELECT child FROM parents WHERE parent = ?)",
            &[&parent],
        )
    }

    /// Those of the task's `after` that have not ended yet.
    pub fn unended(&self, task: TaskId) -> Result<Vec<TaskId>> {
        self.values("SELECT earlier FROM afters WHERE task = ? ORDER BY earlier", &[&task])
    }

    /// Its parents, the tasks whose end it waits for and, if it is a goal, its own tasks.
    pub(crate) fn forerunners(&self, task: TaskId) -> Result<Vec<TaskId>> {
        let sql = "SELECT parent FROM parents WHERE child = ?1 \
            UNION ALL SELECT earlier FROM afters WHERE task = ?1 \
            UNION ALL SELECT id FROM tasks WHERE goal = ?1 AND delegated = 0";
        self.values(sql, &[&task])
    }

    pub(crate) fn insert_after(&self, task: TaskId, earlier: TaskId) -> Result<()> {
        self.execute("INSERT INTO afters (task, earlier) VALUES (?, ?)", &[&task, &earlier])
    }

    /// For a task that has ended. Nothing that it does later holds those after it back again.
    pub(crate) fn release_afters(&self, earlier: TaskId) -> Result<()> {
        let delete = "DELETE FROM afters WHERE earlier = ? RETURNING task";
        for task in self.values::<TaskId>(delete, &[&earlier])? {
            self.execute("UPDATE tasks SET waiting_on = waiting_on - 1 WHERE id = ?", &[&task])?;
        }
        Ok(())
    }
}
