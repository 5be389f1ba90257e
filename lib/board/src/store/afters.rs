//! The tasks that wait for another's end, and not for its work.

use super::Tx;
use crate::{Result, TaskId};

impl Tx<'_> {
    /// Those of the task's `after` that have not ended yet.
    pub fn unended(&self, task: TaskId) -> Result<Vec<TaskId>> {
        self.values("SELECT earlier FROM afters WHERE task = ? ORDER BY earlier", &[&task])
    }

    /// Its parents, and the tasks whose end it waits for.
    pub(crate) fn forerunners(&self, task: TaskId) -> Result<Vec<TaskId>> {
        let sql = "SELECT parent FROM parents WHERE child = ?1 UNION ALL SELECT earlier FROM afters WHERE task = ?1";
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
