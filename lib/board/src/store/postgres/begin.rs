//! Beginning a transaction, in one round trip.

use super::session::Session;
use crate::Result;
use crate::store::Mode;
use crate::time::Time;
use std::time::{Duration, Instant};

/// Besides the schema and the wait for a lock.
const SETTINGS: [&str; 7] = [
    "enable_seqscan = off",
    "jit = off",
    // A host that froze or was cut off in a transaction loses its locks after this.
    "idle_in_transaction_session_timeout = '10s'",
    // That limit does not hold while a statement is on its way. These make the
    // server notice, in about the same time, that its sender has been cut off.
    "tcp_keepalives_idle = 5",
    "tcp_keepalives_interval = 1",
    "tcp_keepalives_count = 5",
    "tcp_user_timeout = 10000",
];

pub struct Begin<'a> {
    pub schema: &'a str,
    pub mode: Mode,
    pub sync: bool,
    /// For each lock.
    pub patience: Duration,
}

pub struct Begun {
    pub format: i64,
    pub time: Time,
    /// The transaction's id on the server, if it writes.
    pub id: Option<String>,
}

impl Begin<'_> {
    pub fn send(&self, session: &mut Session, latest: Instant) -> Result<Begun> {
        let sql = self.sql(session, latest)?;
        let mut row = session.script(&sql, latest)?;
        let id = row.pop().flatten();
        let number =
            |at: usize| row.get(at).and_then(|text| text.as_ref()?.parse().ok()).unwrap_or(-1);
        session.note_backend(number(2));
        Ok(Begun { format: number(0), time: Time(number(1)), id })
    }

    fn sql(&self, session: &mut Session, latest: Instant) -> Result<String> {
        let Self { schema, mode, sync, patience } = *self;
        let path = format!("search_path = \"{schema}\"");
        let settings = session.settings_sql(&[&[&*path], &SETTINGS[..]].concat(), latest)?;
        let patience = patience.as_millis().max(1);
        let (kind, id) = match mode {
            Mode::Read => ("REPEATABLE READ READ ONLY", "NULL"),
            _ => ("READ COMMITTED", "pg_current_xact_id()"),
        };
        let mut sql = format!(
            "BEGIN ISOLATION LEVEL {kind}; {settings} SET LOCAL lock_timeout = {patience};"
        );
        // A claim has an event, and no reader of that could wait for a later sync.
        if mode == Mode::WriteOne && !sync {
            sql += "SET LOCAL synchronous_commit = off;";
        }
        if mode == Mode::Write {
            // Its table comes first, which names a missing grant where the lock would find no table.
            let lock = format!("{} FROM \"{schema}\".board", lock_sql("'writer'"));
            sql += &session.shorthand(lock, latest)?;
        }
        if mode == Mode::Migrate {
            // Every transaction begins by reading this table.
            sql += &format!("LOCK TABLE \"{schema}\".board;");
        }
        let time = "(extract(epoch FROM clock_timestamp()) * 1000)::bigint";
        let head = format!("SELECT format, {time}, pg_backend_pid(), {id} FROM \"{schema}\".board");
        Ok(sql + &session.shorthand(head, latest)?)
    }
}

/// Takes a lock of this board, by a name that is given as SQL.
pub fn lock_sql(name: &str) -> String {
    format!("SELECT pg_advisory_xact_lock('board'::regclass::oid::int, hashtext({name}))")
}
