//! Files that travel with a task: its attachments, and its runs' git bundles.
//!
//! A file goes up a part at a time, each in a transaction that no other writer waits
//! for, so a slow link holds up nobody. The record that names it is written last.

use super::{Board, Tx};
use crate::{Result, TaskId};

/// Keeps each transaction short, and each line of an export small.
const PART: usize = 256 << 10;

/// Each with its number. An empty file has one empty part.
fn parts(bytes: &[u8]) -> impl Iterator<Item = (i64, &[u8])> {
    (0..).zip(bytes.chunks(PART).chain(bytes.is_empty().then_some(bytes)))
}

impl Board {
    /// Carries on where an earlier try stopped, so a name must always stand for the same bytes.
    /// `approve` is called in each transaction, and its error undoes that part.
    pub fn upload(
        &mut self,
        task: TaskId,
        name: &str,
        bytes: &[u8],
        approve: impl Fn(&Tx) -> Result<()>,
    ) -> Result<()> {
        let stored = self.read(|tx| tx.part_numbers(task, name))?;
        for (part, data) in parts(bytes).skip(stored.len()) {
            self.write_one(|tx| {
                tx.put_part(task, name, part, data.to_vec())?;
                approve(tx)
            })?;
        }
        Ok(())
    }
}

impl Tx<'_> {
    /// `None` if there is none of that name.
    pub fn blob(&self, task: TaskId, name: &str) -> Result<Option<Vec<u8>>> {
        let sql = "SELECT data FROM blobs WHERE task = ? AND name = ? AND part = ?";
        let read = |part: i64| self.value::<Vec<u8>>(sql, &[&task, &name, &part]);
        let parts: Vec<_> =
            self.part_numbers(task, name)?.into_iter().map(read).collect::<Result<_>>()?;
        Ok((!parts.is_empty()).then(|| parts.concat()))
    }

    /// The names of the bundles into which hosts have moved a landed task's commits.
    pub fn collected_bundles(&self, task: TaskId) -> Result<Vec<String>> {
        let pattern = format!("{}%", crate::Run::COLLECTED_BUNDLES);
        let sql = "SELECT name FROM blobs WHERE task = ? AND name LIKE ? AND part = 0";
        self.values(sql, &[&task, &pattern])
    }

    fn part_numbers(&self, task: TaskId, name: &str) -> Result<Vec<i64>> {
        self.values(
            "SELECT part FROM blobs WHERE task = ? AND name = ? ORDER BY part",
            &[&task, &name],
        )
    }

    /// It goes in whole or not at all, in place of any file of that name.
    pub(crate) fn put_blob(&self, task: TaskId, name: &str, bytes: &[u8]) -> Result<()> {
        self.execute("DELETE FROM blobs WHERE task = ? AND name = ?", &[&task, &name])?;
        parts(bytes).try_for_each(|(part, data)| self.put_part(task, name, part, data.to_vec()))
    }

    pub(super) fn put_part(
        &self,
        task: TaskId,
        name: &str,
        part: i64,
        data: Vec<u8>,
    ) -> Result<()> {
        let sql = "INSERT INTO blobs VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING";
        self.execute(sql, &[&task, &name, &part, &data])
    }
}
