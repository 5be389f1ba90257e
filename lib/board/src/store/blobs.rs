//! Files that travel with a task: its attachments, and its runs' git bundles.

use super::Tx;
use crate::{Result, TaskId};

/// Keeps each row, and each line of an export, small.
const PART: usize = 1 << 20;

impl Tx<'_> {
    /// `None` if there is none of that name.
    pub fn blob(&self, task: TaskId, name: &str) -> Result<Option<Vec<u8>>> {
        let sql = "SELECT data FROM blobs WHERE task = ? AND name = ? ORDER BY part";
        let parts: Vec<Vec<u8>> = self.values(sql, &[&task, &name])?;
        Ok((!parts.is_empty()).then(|| parts.concat()))
    }

    pub(crate) fn put_blob(&self, task: TaskId, name: &str, bytes: &[u8]) -> Result<()> {
        self.execute("DELETE FROM blobs WHERE task = ? AND name = ?", &[&task, &name])?;
        // An empty file has one empty part.
        let parts = bytes.chunks(PART).chain(bytes.is_empty().then_some(bytes));
        (0..).zip(parts).try_for_each(|(part, data)| self.put_part(task, name, part, data.to_vec()))
    }

    pub(super) fn put_part(
        &self,
        task: TaskId,
        name: &str,
        part: i64,
        data: Vec<u8>,
    ) -> Result<()> {
        self.execute("INSERT INTO blobs VALUES (?, ?, ?, ?)", &[&task, &name, &part, &data])
    }
}
