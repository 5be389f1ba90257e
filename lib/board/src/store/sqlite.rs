//! Opening, migrating and understanding the errors of an SQLite board.
//!
//! The format version is SQLite's `user_version`. It is read before anything is
//! written, so a newer or a foreign file is refused untouched.

use crate::{Error, Result};
use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior, config::DbConfig};
use std::path::Path;
use std::time::{Duration, Instant};

/// Entry N takes a board from format N to N + 1. A released entry never changes.
const MIGRATIONS: &[&str] = &[include_str!("schema/1.sql")];

/// The format that this build reads and writes.
pub const FORMAT: u32 = MIGRATIONS.len() as u32;

pub fn create(file: &Path) -> Result<()> {
    let mut db = Connection::open(file)?;
    migrate(&mut db, MIGRATIONS)?;
    Ok(db.pragma_update(None, "journal_mode", "wal")?)
}

pub fn open(file: &Path, patience: Duration) -> Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let mut db = Connection::open_with_flags(file, flags)?;
    db.busy_handler(Some(retry_for(patience)))?;
    db.set_prepared_statement_cache_capacity(64);
    // Closing folds the log into the file, which a refused board must be spared.
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    let format = format_of(&db, MIGRATIONS)?;
    if format == 0 {
        return Err(damaged("it is empty, or it is not a kb board"));
    }
    db.execute_batch("PRAGMA foreign_keys = on")?;
    sync_commits(&db, true)?;
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
    if format < FORMAT {
        migrate(&mut db, MIGRATIONS)?;
    }
    Ok(db)
}

pub fn sync_commits(db: &Connection, sync: bool) -> Result<()> {
    Ok(db.pragma_update(None, "synchronous", if sync { "full" } else { "normal" })?)
}

/// SQLite's own handler sleeps up to 100 ms between tries, and so starves
/// whoever has waited longest. Short random sleeps give all the same chance.
fn retry_for(patience: Duration) -> impl FnMut(i32) -> bool + Send {
    let mut since = Instant::now();
    move |tries| {
        if tries == 0 {
            since = Instant::now();
        }
        let longest = if tries < 200 { 2_000 } else { 10_000 };
        std::thread::sleep(Duration::from_micros(fastrand::u64(200..longest)));
        since.elapsed() < patience
    }
}

fn format_of(db: &Connection, migrations: &[&str]) -> Result<u32> {
    let format: u32 = db.pragma_query_value(None, "user_version", |row| row.get(0))?;
    let known = migrations.len();
    if format as usize > known {
        return Err(Error::Unusable(format!(
            "the board has format {format}, newer than the format {known} that this kb knows; \
             it was left as it is: upgrade kb"
        )));
    }
    Ok(format)
}

/// A program that stays up must notice when a newer one migrates the board.
pub fn check_format(db: &Connection) -> Result<()> {
    format_of(db, MIGRATIONS).map(drop)
}

fn migrate(db: &mut Connection, migrations: &[&str]) -> Result<()> {
    let tx = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
    for migration in &migrations[format_of(&tx, migrations)? as usize..] {
        tx.execute_batch(migration)?;
    }
    tx.pragma_update(None, "user_version", migrations.len() as u32)?;
    Ok(tx.commit()?)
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
            Some(ConstraintViolation) => {
                Self::Unusable(format!("the board refused an impossible state: {error}"))
            }
            _ => damaged(error),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bundled_sqlite_is_safe_under_concurrent_writers() {
        assert!(rusqlite::version_number() >= 3_051_003);
    }

    #[test]
    fn a_migration_applies_whole_or_not_at_all() {
        let mut db = Connection::open_in_memory().unwrap();
        let first = "CREATE TABLE t (a); INSERT INTO t VALUES (7)";
        migrate(&mut db, &[first]).unwrap();

        assert!(migrate(&mut db, &[first, "DELETE FROM t; not sql"]).is_err());
        assert_eq!(format_of(&db, &[first]).unwrap(), 1);

        migrate(&mut db, &[first, "ALTER TABLE t ADD b DEFAULT 1"]).unwrap();
        let sum: i64 = db.query_row("SELECT a + b FROM t", [], |row| row.get(0)).unwrap();
        assert_eq!(sum, 8);
        assert!(matches!(format_of(&db, &[first]), Err(Error::Unusable(_))));
    }
}
