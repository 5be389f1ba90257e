//! An open board, and the kinds of transaction that it offers.

use super::driver::{Driver, Mode};
use super::postgres::{self, Address};
use super::{FORMAT, Site, Tx, sqlite};
use crate::time::Time;
use crate::{Error, Result};
use std::path::{Path, PathBuf};
use std::time::Duration;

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

impl Board {
    /// A call waits up to `patience` for each lock. The first transaction brings the format up to date.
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

    /// As if the board had been opened just now, with this patience.
    pub fn set_patience(&mut self, patience: Duration) -> Result<()> {
        self.db.set_patience(patience)
    }

    /// Reads one consistent state. It waits for no writer.
    pub fn read<T>(&mut self, body: impl FnOnce(&Tx) -> Result<T>) -> Result<T> {
        self.transact(Mode::Read, false, body)
    }

    /// For one who will delete files or tell the world. A change can be read a moment
    /// before it is on disk, and this waits until all that has been read is.
    pub fn sync(&self) -> Result<()> {
        self.db.sync()
    }

    /// Changes the board, wholly or not at all, and syncs it to disk. One runs at a time.
    pub fn write<T>(&mut self, body: impl FnOnce(&Tx) -> Result<T>) -> Result<T> {
        self.transact(Mode::Write, true, body)
    }

    /// As [`Board::write`], for claiming. On a server, claimers do not wait for each other's tasks.
    pub fn claim<T>(&mut self, body: impl FnOnce(&Tx) -> Result<T>) -> Result<T> {
        self.transact(Mode::Claim, true, body)
    }

    /// As [`Board::claim`], for one who tells only supervisors. The sync of a run's start covers its claim.
    pub fn claim_unsynced<T>(&mut self, body: impl FnOnce(&Tx) -> Result<T>) -> Result<T> {
        self.transact(Mode::Claim, false, body)
    }

    /// As [`Board::write`], for a change to one run, host or sink alone. On a
    /// server it waits for no other writer.
    pub fn write_one<T>(&mut self, body: impl FnOnce(&Tx) -> Result<T>) -> Result<T> {
        self.transact(Mode::WriteOne, true, body)
    }

    /// As [`Board::write_one`], for one who cannot wait for a big batch. Behind one, it gives `None`.
    pub fn write_one_unless_busy<T>(
        &mut self,
        body: impl FnOnce(&Tx) -> Result<T>,
    ) -> Result<Option<T>> {
        self.db.join_unless_busy()?.then(|| self.write_one(body)).transpose()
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

    /// Gives the disk back the room that deleted records took, if that is much.
    pub fn compact(&mut self) -> Result<()> {
        let result = self.db.compact();
        self.catch_up_after_batch();
        result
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
        let result = self.begin_after_unsent(mode, sync).and_then(|server| {
            let tx = self.tx(mode, server);
            let value = body(&tx)?;
            self.commit(&tx, sync).map(|()| value)
        });
        self.db.end();
        self.catch_up_after_batch();
        result
    }

    /// It looks once it has its turn to write, since a heartbeat may be left while it waits for that.
    /// Each run gets a transaction of its own, so that on a server no two of them can deadlock.
    fn begin_after_unsent(&self, mode: Mode, sync: bool) -> Result<Option<Time>> {
        let server = self.begin(mode, sync)?;
        let runs = if mode == Mode::Read { Vec::new() } else { self.site.runs_with_unsent() };
        if runs.is_empty() {
            return Ok(server);
        }
        for run in runs {
            self.db.end();
            let tx = self.tx(Mode::WriteOne, self.begin(Mode::WriteOne, true)?);
            let files = self.site.record_unsent(&tx, run)?;
            self.commit(&tx, true)?;
            self.site.remove_unsent(&files)?;
        }
        self.db.end();
        self.begin(mode, sync)
    }

    /// Begins on a board of today's format. Returns the server's time, if there is a server.
    fn begin(&self, mode: Mode, sync: bool) -> Result<Option<Time>> {
        loop {
            let begun = self.db.begin(mode, sync)?;
            if begun.format == FORMAT {
                return Ok(begun.server);
            }
            self.db.end();
            self.migrate().map_err(|error| match error {
                Error::LoginRefused(why) => Error::LoginRefused(format!(
                    "the board must be migrated: let its owner run `kb status` ({why})"
                )),
                other => other,
            })?;
            self.db.end();
        }
    }

    fn migrate(&self) -> Result<()> {
        let begun = self.db.begin(Mode::Migrate, true)?;
        let tx = self.tx(Mode::Migrate, begun.server);
        tx.migrate(begun.format)?;
        self.commit(&tx, true)
    }

    fn tx(&self, mode: Mode, server: Option<Time>) -> Tx<'_> {
        Tx {
            db: &*self.db,
            mode,
            site: &*self.site,
            now: self.site.now(server),
            is_shared: server.is_some(),
            has_events: false.into(),
            locks: Vec::new().into(),
            repo_names: Default::default(),
        }
    }

    fn commit(&self, tx: &Tx, sync: bool) -> Result<()> {
        self.db.commit()?;
        // A tick that this wakes need not wait for the disk, as its own sync covers ours.
        if tx.has_events.get() {
            self.site.changed();
        }
        if sync { self.db.sync() } else { Ok(()) }
    }

    /// If this fails, the next writer does it.
    fn catch_up_after_batch(&mut self) {
        if self.db.was_busy() {
            let nothing: fn(&Tx) -> Result<()> = |_| Ok(());
            _ = self.write_one(nothing);
        }
    }
}
