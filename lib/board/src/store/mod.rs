//! Storage: transactions, and one method for each read or write that a rule needs.
//!
//! No SQL stands outside this module and no rule inside it. A write transaction
//! excludes all other writers, so a rule that reads and then writes is a
//! compare-and-swap. What only SQLite understands is in `sqlite` and `schema`.

mod events;
mod notes;
mod records;
mod runs;
mod sqlite;
mod tasks;

pub use events::EventFilter;
pub(crate) use events::Subject;
pub use sqlite::FORMAT;
pub use tasks::TaskFilter;

use crate::{Result, time::Now};
use rusqlite::{Connection, Row, ToSql, TransactionBehavior};
use std::{path::Path, time::Duration};

/// The machine that a board is used from.
pub trait Site: Send {
    fn now(&self) -> Now;

    /// Called after each commit that added an event.
    fn changed(&self) {}
}

pub struct Board {
    db: Connection,
    site: Box<dyn Site>,
}

/// One transaction. `now` is read after its lock is won, and stands still.
pub struct Tx<'a> {
    db: &'a Connection,
    pub now: Now,
    eventful: std::cell::Cell<bool>,
}

impl Board {
    /// Opens a board and brings its format up to date. A call waits up to
    /// `patience` for each lock.
    pub fn open(file: &Path, patience: Duration, site: Box<dyn Site>) -> Result<Self> {
        Ok(Self { db: sqlite::open(file, patience)?, site })
    }

    /// Makes an empty board in a new file, complete once this returns.
    pub fn create(file: &Path) -> Result<()> {
        sqlite::create(file)
    }

    /// Reads one consistent state. It waits for no writer.
    pub fn read<T>(&mut self, body: impl FnOnce(&Tx) -> Result<T>) -> Result<T> {
        self.transact(TransactionBehavior::Deferred, body)
    }

    /// Changes the board, wholly or not at all, and syncs it to disk.
    pub fn write<T>(&mut self, body: impl FnOnce(&Tx) -> Result<T>) -> Result<T> {
        self.transact(TransactionBehavior::Immediate, body)
    }

    /// As [`Board::write`], without the sync: for what only informs, and means
    /// nothing after a power cut.
    pub fn jot<T>(&mut self, body: impl FnOnce(&Tx) -> Result<T>) -> Result<T> {
        sqlite::sync_commits(&self.db, false)?;
        let result = self.write(body);
        sqlite::sync_commits(&self.db, true)?;
        result
    }

    fn transact<T>(
        &mut self,
        kind: TransactionBehavior,
        body: impl FnOnce(&Tx) -> Result<T>,
    ) -> Result<T> {
        let transaction = self.db.transaction_with_behavior(kind)?;
        sqlite::check_format(&transaction)?;
        let tx = Tx { db: &transaction, now: self.site.now(), eventful: false.into() };
        let value = body(&tx)?;
        let eventful = tx.eventful.get();
        transaction.commit()?;
        if eventful {
            self.site.changed();
        }
        Ok(value)
    }
}

type Params<'a> = &'a [&'a dyn ToSql];

impl Tx<'_> {
    fn execute(&self, sql: &str, params: Params) -> Result<()> {
        self.db.prepare_cached(sql)?.execute(params)?;
        Ok(())
    }

    fn rows<T>(
        &self,
        sql: &str,
        params: Params,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        let mut statement = self.db.prepare_cached(sql)?;
        let rows = statement.query_map(params, read)?;
        Ok(rows.collect::<rusqlite::Result<_>>()?)
    }

    /// The first column of each row.
    fn values<T: rusqlite::types::FromSql>(&self, sql: &str, params: Params) -> Result<Vec<T>> {
        self.rows(sql, params, |row| row.get(0))
    }

    /// The first column of the only row, or its default if there is none.
    fn value<T: rusqlite::types::FromSql + Default>(&self, sql: &str, params: Params) -> Result<T> {
        Ok(self.values(sql, params)?.pop().unwrap_or_default())
    }
}
