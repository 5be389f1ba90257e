//! All that the store asks of a database.
//!
//! Statements are written as for SQLite, with `?` or `?N` for their values.

use super::value::{Get, Put, SqlValue};
use crate::time::Time;
use crate::{Error, Event, Result};
use std::path::Path;
use std::time::Duration;

pub type Params<'a> = &'a [&'a dyn Put];

/// What a transaction may do; the methods of `Board` say what each means.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Mode {
    Read,
    Write,
    Claim,
    WriteOne,
    /// As `Write`, and on a server with no other transaction beside it.
    Migrate,
}

pub struct Begun {
    /// The board's format, which is not newer than this kb's.
    pub format: u32,
    /// The server's time, if there is a server.
    pub server: Option<Time>,
}

pub trait Driver: Send {
    fn begin(&self, mode: Mode, sync: bool) -> Result<Begun>;
    /// Runs the SQL that takes the tables from format `from` to today's.
    fn change_tables(&self, from: u32) -> Result<()>;
    fn commit(&self) -> Result<()>;
    /// Puts all that has been committed on disk. A server has done that before it shows a change.
    fn sync(&self) -> Result<()> {
        Ok(())
    }
    /// Follows every `begin`, and undoes what was not committed.
    fn end(&self);

    /// Its error may come from any later call of the transaction.
    fn execute(&self, sql: &str, params: Params) -> Result<()>;
    fn query(
        &self,
        sql: &str,
        params: Params,
        each: &mut dyn FnMut(&dyn Row) -> Result<()>,
    ) -> Result<()>;
    /// See [`Tx::read_ahead`](super::Tx::read_ahead). With no server there is nothing to gain.
    fn read_ahead(&self, _: &dyn Fn()) {}
    /// Returns the new row's id.
    fn insert(&self, sql: &str, params: Params) -> Result<i64>;
    /// Ids for rows that are about to be inserted, in rising order.
    fn new_ids(&self, table: &str, count: usize) -> Result<Vec<i64>>;
    /// Gives the event its id. No event may become visible after one with a higher id.
    fn append(&self, event: Event) -> Result<()>;
    /// Makes new ids start above those that were put into `table` as they were.
    fn continue_ids(&self, table: &str) -> Result<()>;
    fn lock(&self, name: &str) -> Result<()>;

    fn set_patience(&mut self, patience: Duration) -> Result<()>;
    fn back_up(&self, file: &Path) -> Result<()>;
    fn faults(&self) -> Result<Vec<String>>;
    /// Waits for the next transaction's turn to write. False if a big batch is ahead of it,
    /// which on a server is no bar to a change of one run.
    fn join_unless_busy(&self) -> Result<bool> {
        Ok(true)
    }

    /// Whether this connection has ended such a batch since the last call.
    fn was_busy(&self) -> bool {
        false
    }

    /// A server does this by itself.
    fn compact(&self) -> Result<()> {
        Ok(())
    }

    fn steps(&self) -> u64 {
        0
    }
}

pub trait Row {
    fn value(&self, at: usize) -> Result<SqlValue<'_>>;
}

impl dyn Row + '_ {
    pub fn get<T: Get>(&self, at: usize) -> Result<T> {
        T::get(self.value(at)?).map_err(|why| {
            Error::Unusable(format!(
                "the board is damaged (a stored value: {why}); it was left as it is"
            ))
        })
    }
}
