//! Storage: transactions, and one method for each read or write that a rule needs.
//!
//! No SQL stands outside this module and no rule inside it. What a write
//! transaction has read of a task or a run, nobody else can change before it
//! ends, so a rule that reads and then writes is a compare-and-swap. The SQL is
//! what both databases understand; the rest is in `sqlite` and `postgres`.

mod blobs;
mod driver;
mod events;
mod export;
mod hosts;
mod notes;
mod postgres;
mod records;
mod runs;
mod sqlite;
mod tasks;
mod value;

pub use events::EventFilter;
pub(crate) use events::Subject;
pub use postgres::{Address, cryptography, listen};

pub use export::Item;
pub use tasks::TaskFilter;

use crate::time::{Now, Time};
use crate::{Error, Result};
use driver::{Driver, Mode, Row};
use std::path::{Path, PathBuf};
use std::time::Duration;
use value::{Get, Put};

/// The format that this build reads and writes, on either database.
pub const FORMAT: u32 = 2;

/// The machine that a board is used from.
pub trait Site: Send {
    /// `server` is the time by the database's own clock, if it has one.
    fn now(&self, server: Option<Time>) -> Now;

    /// Called after each commit that added an event.
    fn changed(&self) {}

    /// Whether a directory that a task names is on this machine.
    fn has_dir(&self, _: &Path) -> bool {
        true
    }
}

/// Where a board's records are.
#[derive(Clone)]
pub enum Place {
    Sqlite(PathBuf),
    Postgres(Box<Address>),
}

pub struct Board {
    db: Box<dyn Driver>,
    site: Box<dyn Site>,
}

/// One transaction. `now` is read after its lock is won, and stands still.
pub struct Tx<'a> {
    db: &'a dyn Driver,
    mode: Mode,
    pub(crate) site: &'a dyn Site,
    pub now: Now,
    /// Whether other hosts may use this board.
    pub is_shared: bool,
    has_events: std::cell::Cell<bool>,
}

impl Board {
    /// Opens a board and brings its format up to date. A call waits up to
    /// `patience` for each lock.
    pub fn open(place: &Place, patience: Duration, site: Box<dyn Site>) -> Result<Self> {
        let db: Box<dyn Driver> = match place {
            Place::Sqlite(file) => Box::new(sqlite::Sqlite::open(file, patience)?),
            Place::Postgres(address) => Box::new(postgres::Postgres::open(address, patience)?),
        };
        Ok(Self { db, site })
    }

    /// Makes an empty board, complete once this returns. False if a server had it already.
    pub fn create(place: &Place) -> Result<bool> {
        match place {
            Place::Sqlite(file) => sqlite::create(file).map(|()| true),
            Place::Postgres(address) => postgres::create(address),
        }
    }

    /// Reads one consistent state. It waits for no writer.
    pub fn read<T>(&mut self, body: impl FnOnce(&Tx) -> Result<T>) -> Result<T> {
        self.transact(Mode::Read, true, body)
    }

    /// Changes the board, wholly or not at all, and syncs it to disk. One runs at a time.
    pub fn write<T>(&mut self, body: impl FnOnce(&Tx) -> Result<T>) -> Result<T> {
        self.transact(Mode::Write, true, body)
    }

    /// As [`Board::write`], for claiming. On a server, claimers do not wait for each other's tasks.
    pub fn claim<T>(&mut self, body: impl FnOnce(&Tx) -> Result<T>) -> Result<T> {
        self.transact(Mode::Claim, true, body)
    }

    /// As [`Board::write`], for a change to one run, host or sink alone. On a
    /// server it waits for no other writer.
    pub fn write_one<T>(&mut self, body: impl FnOnce(&Tx) -> Result<T>) -> Result<T> {
        self.transact(Mode::WriteOne, true, body)
    }

    /// As [`Board::write_one`], without the sync: for what only informs, and means
    /// nothing after a power cut.
    pub fn write_one_unsynced<T>(&mut self, body: impl FnOnce(&Tx) -> Result<T>) -> Result<T> {
        self.transact(Mode::WriteOne, false, body)
    }

    /// Writes a consistent copy to a new or empty file.
    pub fn back_up(&mut self, file: &Path) -> Result<()> {
        self.db.back_up(file)
    }

    /// How much work SQLite has done on this connection, in steps of its virtual machine.
    pub fn steps(&self) -> u64 {
        self.db.steps()
    }

    /// What the database's own check finds wrong.
    pub fn faults(&mut self) -> Result<Vec<String>> {
        self.db.faults()
    }

    fn transact<T>(
        &mut self,
        mode: Mode,
        sync: bool,
        body: impl FnOnce(&Tx) -> Result<T>,
    ) -> Result<T> {
        let (db, site) = (&*self.db, &*self.site);
        let result = db.begin(mode, sync).and_then(|server| {
            let (now, is_shared) = (site.now(server), server.is_some());
            let tx = Tx { db, mode, site, now, is_shared, has_events: false.into() };
            let value = body(&tx)?;
            db.commit()?;
            Ok((value, tx.has_events.get()))
        });
        db.end();
        let (value, has_events) = result?;
        if has_events {
            site.changed();
        }
        Ok(value)
    }
}

/// Checked in each transaction, since a newer kb may migrate the board under one that stays up.
fn refuse_newer(format: i64, known: usize) -> Result<usize> {
    usize::try_from(format).ok().filter(|&format| format <= known).ok_or_else(|| {
        Error::Unusable(format!(
            "the board has format {format}, newer than the format {known} that this kb knows; \
             it was left as it is: upgrade kb"
        ))
    })
}

type Params<'a> = &'a [&'a dyn Put];

impl Tx<'_> {
    fn execute(&self, sql: &str, params: Params) -> Result<()> {
        self.db.execute(sql, params)
    }

    fn rows<T>(
        &self,
        sql: &str,
        params: Params,
        mut read: impl FnMut(&dyn Row) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut rows = Vec::new();
        self.db.query(sql, params, &mut |row| read(row).map(|row| rows.push(row)))?;
        Ok(rows)
    }

    /// The first column of each row.
    fn values<T: Get>(&self, sql: &str, params: Params) -> Result<Vec<T>> {
        self.rows(sql, params, |row| row.get(0))
    }

    /// The first column of the only row, or its default if there is none.
    fn value<T: Get + Default>(&self, sql: &str, params: Params) -> Result<T> {
        Ok(self.values(sql, params)?.pop().unwrap_or_default())
    }

    /// Waits until no other claimer holds `name`, and holds it to the end.
    pub(crate) fn lock(&self, name: &str) -> Result<()> {
        if self.mode == Mode::Claim { self.db.lock(name) } else { Ok(()) }
    }
}
