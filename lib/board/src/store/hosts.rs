//! Who serves the board: its hosts, and its notification sinks.

use super::Tx;
use crate::{Cursor, Host, Result, Trouble};

impl Tx<'_> {
    pub fn hosts(&self) -> Result<Vec<Host>> {
        self.select("ORDER BY name, id", &[])
    }

    pub fn host(&self, id: &str) -> Result<Option<Host>> {
        Ok(self.select("WHERE id = ?", &[&id])?.pop())
    }

    pub(crate) fn save_host(&self, host: &Host) -> Result<()> {
        self.put(host)
    }

    pub fn troubles(&self) -> Result<Vec<Trouble>> {
        self.select("ORDER BY id", &[])
    }

    pub(crate) fn save_trouble(&self, trouble: &Trouble) -> Result<()> {
        self.put(trouble)
    }

    pub(crate) fn delete_trouble(&self, id: &str) -> Result<()> {
        self.execute("DELETE FROM troubles WHERE id = ?", &[&id])
    }

    pub fn cursors(&self) -> Result<Vec<Cursor>> {
        self.select("ORDER BY name", &[])
    }

    pub fn cursor(&self, sink: &str) -> Result<Option<Cursor>> {
        Ok(self.select("WHERE name = ?", &[&sink])?.pop())
    }

    pub(crate) fn save_cursor(&self, cursor: &Cursor) -> Result<()> {
        self.put(cursor)
    }
}
