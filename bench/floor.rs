//! The least that a durable write can cost: open a WAL database, commit one row, exit.

fn main() -> rusqlite::Result<()> {
    let db =
        rusqlite::Connection::open(std::env::args().nth(1).expect("a database with a table t"))?;
    db.busy_timeout(std::time::Duration::from_secs(10))?;
    db.execute_batch("PRAGMA synchronous = full; INSERT INTO t VALUES ('a note')")
}
