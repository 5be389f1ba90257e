//! Recurring tasks.

use super::Tx;
use crate::{Result, Schedule};

impl Tx<'_> {
    pub fn schedules(&self) -> Result<Vec<Schedule>> {
        self.select("ORDER BY key", &[])
    }

    pub fn schedule(&self, key: &str) -> Result<Option<Schedule>> {
        Ok(self.select("WHERE key = ?", &[&key])?.pop())
    }

    pub fn due_schedules(&self) -> Result<Vec<Schedule>> {
        self.select("WHERE next_at <= ? ORDER BY next_at, key", &[&self.now.wall])
    }

    pub(crate) fn save_schedule(&self, schedule: &Schedule) -> Result<()> {
        self.put(schedule)
    }

    pub(crate) fn delete_schedule(&self, key: &str) -> Result<()> {
        self.execute("DELETE FROM schedules WHERE key = ?", &[&key])
    }
}
