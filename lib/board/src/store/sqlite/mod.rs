//! A board in one SQLite file, where a write transaction excludes all others.
//!
//! The format version is SQLite's `user_version`. It is read before anything is
//! written, so a newer or a foreign file is refused untouched.
//!
//! A writer commits to the log under the lock, and syncs the log after letting go,
//! so that writers share syncs. It returns only once its own sync is over.

mod queue;
mod waiter;

use super::value::{Kind, SqlValue};
use super::{Begun, Driver, FORMAT, Mode, Params, Row, records, refuse_newer};
use crate::{Error, Event, Result};
use queue::{Patience, Queue};
use rusqlite::types::{Assign, ValueRef};
use rusqlite::{Connection, ErrorCode, OpenFlags, ToSql, config::DbConfig};
use std::cell::Cell;
use std::fs::File;
use std::path::Path;
use std::time::Duration;

/// Entry N takes a board from format N to N + 1. A released entry never changes.
const MIGRATIONS: [&str; FORMAT as usize] =
    [include_str!("1.sql"), include_str!("2.sql"), include_str!("3.sql")];

pub struct Sqlite {
    db: Connection,
    queue: Queue,
    /// The write-ahead log. A file that someone has taken out of WAL mode has none, and SQLite syncs it.
    log: Option<File>,
    steps: Cell<u64>,
    /// Whether the latest transaction was a small change to one run.
    was_write_one: Cell<bool>,
}

pub fn create(file: &Path) -> Result<()> {
    let mut db = Connection::open(file)?;
    let tx = db.transaction()?;
    change_tables(&tx, 0)?;
    tx.commit()?;
    Ok(db.pragma_update(None, "journal_mode", "wal")?)
}

impl Sqlite {
    pub fn open(file: &Path, patience: Duration) -> Result<Self> {
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let mut db = Connection::open_with_flags(file, flags)?;
        let patience = Patience::new(file, patience);
        db.busy_handler(Some(patience.clone().into_busy_handler()))?;
        db.set_prepared_statement_cache_capacity(64);
        // Or SQLite would plan a statement again for each new value of its `LIMIT`.
        db.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
        // Closing folds the log into the file, which a refused board must be spared.
        db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        if format_of(&db)? == 0 {
            return Err(damaged("it is empty, or it is not a kb board"));
        }
        db.execute_batch("PRAGMA foreign_keys = on; PRAGMA synchronous = full")?;
        db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
        let log = db.path().and_then(|path| File::open(format!("{path}-wal")).ok());
        if log.is_some() {
            // SQLite still syncs a new log's header and name, and each checkpoint.
            db.execute_batch("PRAGMA synchronous = normal")?;
        }
        Ok(Self {
            db,
            log,
            was_write_one: false.into(),
            steps: 0.into(),
            queue: Queue::new(file, patience),
        })
    }

    fn run(
        &self,
        sql: &str,
        params: Params,
        each: &mut dyn FnMut(&dyn Row) -> Result<()>,
    ) -> Result<()> {
        self.queue.note_statement();
        let mut statement = self.db.prepare_cached(sql)?;
        for (at, param) in params.iter().enumerate() {
            statement.raw_bind_parameter(at + 1, param.put())?;
        }
        let mut rows = statement.raw_query();
        while let Some(row) = rows.next()? {
            each(row)?;
        }
        drop(rows);
        self.steps.set(
            self.steps.get() + statement.reset_status(rusqlite::StatementStatus::VmStep) as u64,
        );
        Ok(())
    }
}

/// The last connection to close folds the log into the file, which costs more
/// syncs than the commit did. A heartbeat leaves a short log for the next tool.
impl Drop for Sqlite {
    fn drop(&mut self) {
        const SHORT: u64 = 256 << 10;
        let is_short = |log: &File| log.metadata().is_ok_and(|log| log.len() < SHORT);
        if self.was_write_one.get() && self.log.as_ref().is_some_and(is_short) {
            _ = self.db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true);
        }
    }
}

impl Driver for Sqlite {
    fn join_unless_busy(&self) -> Result<bool> {
        self.queue.join_unless_busy()
    }

    fn was_busy(&self) -> bool {
        self.queue.take_big_batch()
    }

    fn begin(&self, mode: Mode, _: bool) -> Result<Begun> {
        self.was_write_one.set(mode == Mode::WriteOne);
        if mode != Mode::Read {
            self.queue.join()?;
        }
        self.execute(if mode == Mode::Read { "BEGIN" } else { "BEGIN IMMEDIATE" }, &[])?;
        Ok(Begun { format: format_of(&self.db)?, server: None })
    }

    fn change_tables(&self, from: u32) -> Result<()> {
        change_tables(&self.db, from)
    }

    fn commit(&self) -> Result<()> {
        self.execute("COMMIT", &[])?;
        self.queue.leave();
        Ok(())
    }

    fn sync(&self) -> Result<()> {
        self.log.iter().try_for_each(File::sync_data).map_err(|why| {
            Error::Unavailable(format!("a change was made, but may not be on disk: {why}"))
        })
    }

    fn end(&self) {
        if !self.db.is_autocommit() {
            _ = self.execute("ROLLBACK", &[]);
        }
        self.queue.leave();
    }

    fn execute(&self, sql: &str, params: Params) -> Result<()> {
        self.run(sql, params, &mut |_| Ok(()))
    }

    fn query(
        &self,
        sql: &str,
        params: Params,
        each: &mut dyn FnMut(&dyn Row) -> Result<()>,
    ) -> Result<()> {
        self.run(sql, params, each)
    }

    fn steps(&self) -> u64 {
        self.steps.get()
    }

    fn insert(&self, sql: &str, params: Params) -> Result<i64> {
        self.execute(sql, params).map(|()| self.db.last_insert_rowid())
    }

    fn new_ids(&self, table: &str, count: usize) -> Result<Vec<i64>> {
        let last: i64 = self
            .db
            .prepare_cached(&format!("SELECT coalesce(max(id), 0) FROM {table}"))?
            .query_row([], |row| row.get(0))?;
        Ok((last + 1..).take(count).collect())
    }

    fn append(&self, event: Event) -> Result<()> {
        records::insert(self, &event).map(drop)
    }

    fn continue_ids(&self, _: &str) -> Result<()> {
        Ok(())
    }

    fn lock(&self, _: &str) -> Result<()> {
        Ok(())
    }

    fn set_patience(&mut self, patience: Duration) -> Result<()> {
        self.queue.patience.span = patience;
        Ok(self.db.busy_handler(Some(self.queue.patience.clone().into_busy_handler()))?)
    }

    fn back_up(&self, file: &Path) -> Result<()> {
        self.execute("VACUUM INTO ?", &[&file.display().to_string()])?;
        Ok(Connection::open(file)?.pragma_update(None, "journal_mode", "wal")?)
    }

    fn compact(&self) -> Result<()> {
        // To rewrite the file holds up every writer, so it must win a quarter, and 1 MiB.
        let sql = "SELECT freelist_count * 4 > page_count AND freelist_count * page_size > 1048576 \
                   FROM pragma_freelist_count, pragma_page_count, pragma_page_size";
        if !self.db.query_row(sql, [], |row| row.get::<_, bool>(0))? {
            return Ok(());
        }
        self.queue.join()?;
        self.queue.announce_big_batch();
        let rewritten = self.db.execute_batch("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)");
        self.queue.leave();
        Ok(rewritten?)
    }

    fn faults(&self) -> Result<Vec<String>> {
        let mut faults = Vec::new();
        let sql = "SELECT * FROM pragma_integrity_check(5) WHERE integrity_check <> 'ok' UNION \
                   SELECT 'a row of ' || \"table\" || ' points to none of ' || parent FROM pragma_foreign_key_check";
        self.query(sql, &[], &mut |row| row.get(0).map(|fault| faults.push(fault)))?;
        Ok(faults)
    }
}

impl ToSql for SqlValue<'_> {
    fn to_sql(&self, to: Assign) -> rusqlite::Result<()> {
        match self {
            Self::Null(_) => ValueRef::Null,
            Self::Int(number) => ValueRef::Integer(*number),
            Self::Real(number) => ValueRef::Real(*number),
            Self::Text(text) => ValueRef::Text(text.as_bytes()),
            Self::Bytes(bytes) => ValueRef::Blob(bytes),
        }
        .to_sql(to)
    }
}

impl Row for rusqlite::Row<'_> {
    fn value(&self, at: usize) -> Result<SqlValue<'_>> {
        Ok(match self.get_ref(at)? {
            ValueRef::Null => SqlValue::Null(Kind::Text),
            ValueRef::Integer(number) => SqlValue::Int(number),
            ValueRef::Real(number) => SqlValue::Real(number),
            ValueRef::Text(text) => SqlValue::Text(str::from_utf8(text).map_err(damaged)?.into()),
            ValueRef::Blob(bytes) => SqlValue::Bytes(bytes.into()),
        })
    }
}

fn format_of(db: &Connection) -> Result<u32> {
    refuse_newer(db.prepare_cached("PRAGMA user_version")?.query_row([], |row| row.get(0))?)
}

fn change_tables(db: &Connection, from: u32) -> Result<()> {
    MIGRATIONS[from as usize..].iter().try_for_each(|migration| db.execute_batch(migration))?;
    Ok(db.pragma_update(None, "user_version", FORMAT)?)
}

fn damaged(why: impl std::fmt::Display) -> Error {
    Error::Unusable(format!(
        "board.db is damaged ({why}); it was left as it is: restore it from a backup, \
         or copy it and try `sqlite3 COPY .recover`"
    ))
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        use ErrorCode::*;
        match error.sqlite_error_code() {
            Some(
                DatabaseBusy
                | DatabaseLocked
                | ReadOnly
                | DiskFull
                | SystemIoFailure
                | CannotOpen
                | PermissionDenied
                | FileLockingProtocolFailed
                | OutOfMemory,
            ) => Self::Unavailable(error.to_string()),
            Some(ConstraintViolation) => Self::Impossible(error.to_string()),
            _ => damaged(error),
        }
    }
}

#[test]
fn the_bundled_sqlite_is_safe_under_concurrent_writers() {
    assert!(rusqlite::version_number() >= 3_051_003);
}
