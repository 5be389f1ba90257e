//! Making and changing a board's schema, whose format is the one row of its table `board`.

use super::{Address, connection::Connection};
use crate::store::FORMAT;
use crate::{Result, invalid};
use std::time::{Duration, Instant};

/// Entry N takes a board from format N to N + 1. A released entry never changes.
const MIGRATIONS: [&str; FORMAT as usize] =
    [include_str!("1.sql"), include_str!("2.sql"), include_str!("3.sql")];

/// A large table can take long to change.
pub const PATIENCE: Duration = Duration::from_secs(3600);

/// The SQL that takes a board from format `from` to today's.
pub fn changes(from: u32) -> String {
    format!("{}; UPDATE board SET format = {FORMAT}", MIGRATIONS[from as usize..].join(";"))
}

/// Makes the schema if there is none, and says whether it did. Any number of hosts may race.
pub fn create(address: &Address) -> Result<bool> {
    let latest = Instant::now() + PATIENCE;
    let connection = Connection::open(address, latest, || ())?;
    let schema = address.schema();
    let run = |sql: &str| connection.wait(latest, connection.client.batch_execute(sql));
    let number = |sql: &str| {
        Ok::<i64, crate::Error>(
            connection.wait(latest, connection.client.query_typed_one(sql, &[]))?.get(0),
        )
    };

    if number(
        "SELECT count(*) WHERE current_setting('server_version_num')::int >= 150000 AND getdatabaseencoding() = 'UTF8'",
    )? == 0
    {
        return Err(invalid!("{address} must be PostgreSQL 15 or later, and the database UTF8"));
    }
    run(&format!(
        "BEGIN; SET LOCAL search_path TO \"{schema}\"; SELECT pg_advisory_xact_lock(hashtext('kb init {schema}'))"
    ))?;
    // A role may own a schema and still have no right to make one.
    if number(&format!("SELECT count(*) FROM pg_namespace WHERE nspname = '{schema}'"))? == 0 {
        run(&format!("CREATE SCHEMA \"{schema}\""))?;
    }
    let is_new = number(&format!(
        "SELECT count(*) FROM pg_tables WHERE schemaname = '{schema}' AND tablename = 'board'"
    ))? == 0;
    if is_new {
        run(&changes(0))?;
    }
    run("COMMIT").map(|()| is_new)
}
