//! A board in a schema of a PostgreSQL server, which many hosts share.
//!
//! Locks are taken in one order, so transactions do not deadlock: the writers'
//! lock, then rows, then a claimer's locks (it waits for no row), then the events'
//! lock. That last is taken only to commit, so events become visible in the order
//! of their ids.
//!
//! Nothing outlasts a transaction, not even a prepared statement, so a pooler
//! may give the next one another connection.

mod address;
mod connection;
mod dialect;
mod schema;
mod settings;
mod tls;

pub use address::Address;
pub use connection::listen;
pub use schema::create;
pub use tls::cryptography;

use super::records::{Record, marks};
use super::value::SqlValue;
use super::{Driver, FORMAT, Mode, Params, Put, Row, refuse_newer};
use crate::time::Time;
use crate::{Error, Event, Result, invalid};
use connection::Connection;
use dialect::Parameter;
use futures_util::future::try_join_all;
use std::cell::RefCell;
use std::collections::HashMap;
use std::path::Path;
use std::time::{Duration, Instant};
use tokio_postgres::types::ToSql;
use tokio_postgres::{SimpleQueryMessage, Statement};

/// How many statements are sent without waiting for an answer, and how many events go in one.
const AT_ONCE: usize = 200;
/// A host that froze or was cut off in a transaction loses its locks after this.
const IDLE_LIMIT: &str = "10s";
/// The slowest link that kb allows for, in bytes a second: 1 Mbit/s.
const SLOWEST_LINK: f64 = 125_000.0;

/// The idle limit does not hold while a statement is on its way. These make the
/// server notice, in about the same time, that its sender has been cut off.
const NOTICE_CUT_LINK: &str = "SET LOCAL tcp_keepalives_idle = 5; SET LOCAL tcp_keepalives_interval = 1; \
    SET LOCAL tcp_keepalives_count = 5; SET LOCAL tcp_user_timeout = 10000";

/// A sender that is frozen, or behind a proxy, still answers keepalives. Its
/// session is ended by whoever waits for it, once its statement has taken this long to arrive.
const STATEMENT_ARRIVES_WITHIN: &str = "15s";

/// All the time that a caller with under a second of patience will give the server.
const SHORT_CALL: Duration = Duration::from_secs(3);

pub struct Postgres {
    address: Address,
    patience: Duration,
    opened: Instant,
    connection: RefCell<Connection>,
    open: RefCell<Option<Open>>,
}

/// A transaction under way.
#[derive(Default)]
struct Open {
    /// Its id on the server, if it writes.
    id: Option<String>,
    unsent: Vec<(String, Vec<Parameter>)>,
    unsent_bytes: usize,
    events: Vec<Event>,
    /// Each statement that was run, prepared from its second use on.
    seen: HashMap<String, Option<Statement>>,
}

impl Postgres {
    pub fn open(address: &Address, patience: Duration) -> Result<Self> {
        let opened = Instant::now();
        let connection = Connection::open(address, latest(opened, patience), || ())?.into();
        Ok(Self { address: address.clone(), patience, opened, connection, open: None.into() })
    }

    fn latest(&self) -> Instant {
        latest(self.opened, self.patience)
    }

    fn reconnect(&self) -> Result<()> {
        self.connection.replace(Connection::open(&self.address, self.latest(), || ())?);
        Ok(())
    }

    /// Runs statements in one round trip, and returns the last row that any gave.
    fn script(&self, sql: &str) -> Result<Vec<Option<String>>> {
        let connection = self.connection.borrow();
        let messages = connection.wait(self.latest(), connection.client.simple_query(sql))?;
        let row = messages.iter().rev().find_map(|message| match message {
            SimpleQueryMessage::Row(row) => {
                Some((0..row.len()).map(|at| row.get(at).map(Into::into)).collect())
            }
            _ => None,
        });
        Ok(row.unwrap_or_default())
    }

    fn state(&self) -> std::cell::RefMut<'_, Open> {
        std::cell::RefMut::map(self.open.borrow_mut(), Option::get_or_insert_default)
    }

    fn defer(&self, sql: &str, params: Params) {
        let size = |param: &&dyn Put| match param.put() {
            SqlValue::Text(text) => text.len(),
            SqlValue::Bytes(bytes) => bytes.len(),
            _ => 0,
        };
        let mut open = self.state();
        open.unsent_bytes += params.iter().map(size).sum::<usize>();
        open.unsent.push((dialect::statement(sql), dialect::values(params)));
    }

    /// Sends what was deferred, all at once, and returns the rows of the last statement.
    fn flush(&self, is_last: bool) -> Result<Vec<tokio_postgres::Row>> {
        let connection = self.connection.borrow();
        let mut open = self.state();
        let unsent = std::mem::take(&mut open.unsent);
        let sending =
            Duration::from_secs_f64(std::mem::take(&mut open.unsent_bytes) as f64 / SLOWEST_LINK);
        // What is prepared must not outlast the transaction.
        let reusable = if is_last {
            open.seen.clear();
            &[]
        } else {
            &unsent[..]
        };
        for (sql, values) in reusable {
            match open.seen.get_mut(sql) {
                None => _ = open.seen.insert(sql.clone(), None),
                Some(statement @ None) => {
                    let types: Vec<_> = values.iter().map(|(_, kind)| kind.clone()).collect();
                    *statement = Some(
                        connection
                            .wait(self.latest(), connection.client.prepare_typed(sql, &types))?,
                    );
                }
                Some(Some(_)) => {}
            }
        }
        let client = &connection.client;
        let seen = &open.seen;
        let calls = unsent.iter().map(|(sql, values)| async move {
            let typed =
                values.iter().map(|(value, kind)| (&**value as &(dyn ToSql + Sync), kind.clone()));
            match seen.get(sql) {
                Some(Some(statement)) => {
                    client
                        .query(statement, &typed.map(|(value, _)| value).collect::<Vec<_>>())
                        .await
                }
                _ => client.query_typed(sql, &typed.collect::<Vec<_>>()).await,
            }
        });
        Ok(connection.wait(self.latest() + sending, try_join_all(calls))?.pop().unwrap_or_default())
    }

    /// It touches only sessions of kb that have begun to write to this board. The
    /// server lets a role see, and end, only those of the same role.
    fn end_stuck_sessions(&self) {
        _ = self.script(&format!(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity \
             WHERE state = 'active' AND wait_event = 'ClientRead' AND backend_xid IS NOT NULL \
             AND state_change < now() - interval '{STATEMENT_ARRIVES_WITHIN}' \
             AND datname = current_database() AND application_name = current_setting('application_name') \
             AND pid IN (SELECT pid FROM pg_locks WHERE relation = '\"{}\".board'::regclass)",
            self.address.schema()
        ));
    }

    /// Asks the server what became of a commit whose answer was lost. After a
    /// crash it may give the same id to another transaction, so the proof is an
    /// event that has both that id and this transaction's time.
    fn find_out(&self, id: &str, event: &Event, lost: Error) -> Result<()> {
        let task = event.task.map_or("IS NULL".into(), |task| format!("= {task}"));
        let status = format!(
            "SELECT CASE WHEN '{id}' < pg_current_xact_id() THEN pg_xact_status('{id}') END"
        );
        let proof = format!(
            "SELECT id FROM \"{}\".events WHERE task {task} AND at = {} AND xmin = '{id}'::xid8::xid",
            self.address.schema(),
            event.at.0
        );
        let is_made = || {
            self.reconnect()?;
            let is_open = self.script(&status)?.pop().flatten().as_deref() == Some("in progress");
            if is_open {
                return Ok(None);
            }
            Ok::<_, Error>(Some(!self.script(&proof)?.is_empty()))
        };
        let latest = self.latest();
        while Instant::now() < latest {
            match is_made() {
                Ok(Some(true)) => return Ok(()),
                Ok(Some(false)) => return Err(lost),
                _ => std::thread::sleep(Duration::from_millis(100)),
            }
        }
        Err(Error::Unavailable(format!(
            "{} went away during a commit, which may have been made",
            self.address
        )))
    }
}

/// When a call that starts now is given up. The server itself ends a wait for a lock a little sooner.
fn latest(opened: Instant, patience: Duration) -> Instant {
    if patience < Duration::from_secs(1) {
        opened + SHORT_CALL
    } else {
        Instant::now() + patience + Duration::from_secs(1)
    }
}

/// Takes a lock of this board, by a name that is given as SQL.
fn lock_sql(name: &str) -> String {
    format!("SELECT pg_advisory_xact_lock('board'::regclass::oid::int, hashtext({name}))")
}

impl Driver for Postgres {
    fn begin(&self, mode: Mode, sync: bool) -> Result<Option<Time>> {
        let schema = self.address.schema();
        let patience = self.patience.as_millis().max(1);
        let (kind, id) = match mode {
            Mode::Read => ("REPEATABLE READ READ ONLY", "NULL"),
            _ => ("READ COMMITTED", "pg_current_xact_id()"),
        };
        let script = format!(
            "BEGIN ISOLATION LEVEL {kind}; SET LOCAL search_path TO \"{schema}\"; \
             SET LOCAL lock_timeout = {patience}; SET LOCAL idle_in_transaction_session_timeout = '{IDLE_LIMIT}'; \
             SET LOCAL enable_seqscan = off; SET LOCAL jit = off; {}; {}; {}; \
             SELECT format, (extract(epoch FROM clock_timestamp()) * 1000)::bigint, {id} FROM \"{schema}\".board",
            if mode == Mode::Read { "" } else { NOTICE_CUT_LINK },
            if sync { "" } else { "SET LOCAL synchronous_commit = off" },
            // The first of these names a missing grant, where the second would find no table.
            if mode == Mode::Write {
                format!("SELECT FROM \"{schema}\".board; {}", lock_sql("'writer'"))
            } else {
                String::new()
            },
        );
        if self.connection.borrow().is_lost() {
            self.reconnect()?;
        }
        self.open.replace(Some(Open::default()));
        let row = match self.script(&script) {
            // The server was restarted, or dropped us, since the last transaction.
            Err(_) if self.connection.borrow().client.is_closed() => {
                self.reconnect().and_then(|()| self.script(&script))
            }
            row => row,
        }?;
        let number =
            |at: usize| row.get(at).and_then(|text| text.as_ref()?.parse().ok()).unwrap_or(-1);
        if refuse_newer(number(0), FORMAT as usize)? < FORMAT as usize {
            self.end();
            create(&self.address).map_err(|error| match error {
                Error::LoginRefused(why) => Error::LoginRefused(format!(
                    "the board must be migrated: let its owner run `kb status` ({why})"
                )),
                other => other,
            })?;
            return self.begin(mode, sync);
        }
        self.state().id = row[2].clone();
        Ok(Some(Time(number(1))))
    }

    fn commit(&self) -> Result<()> {
        let events = std::mem::take(&mut self.state().events);
        if self.state().seen.values().any(Option::is_some) {
            self.flush(false)?;
        }
        if !events.is_empty() {
            // The checks run before the lock that every other commit waits for.
            self.defer("SET CONSTRAINTS ALL IMMEDIATE", &[]);
            self.defer(&(lock_sql("'events'") + ", pg_notify(?, '')"), &[&self.address.schema()]);
        }
        for (at, events) in events.chunks(AT_ONCE).enumerate() {
            if at > 0 {
                self.flush(false)?;
            }
            let rows =
                vec![format!("({})", marks(Event::COLUMNS.split(',').count())); events.len()];
            let sql = format!("INSERT INTO events ({}) VALUES {}", Event::COLUMNS, rows.join(","));
            let values = events
                .iter()
                .flat_map(|event| event.with_params(|params| dialect::values(&params[1..])));
            self.state().unsent.push((dialect::statement(&sql), values.collect()));
        }
        self.defer("COMMIT", &[]);
        let result = self.flush(true).map(drop);
        let id = self.state().id.take();
        let is_lost = self.connection.borrow().is_lost();
        // What adds no event can be repeated.
        let result = match (result, id.zip(events.last())) {
            (Err(lost), Some((id, event))) if is_lost => self.find_out(&id, event, lost),
            (result, _) => result,
        };
        result.map(|()| _ = self.open.take())
    }

    fn end(&self) {
        if self.open.take().is_some() && !self.connection.borrow().is_lost() {
            _ = self.script("ROLLBACK");
        }
        if self.connection.borrow().take_lock_timeout() {
            self.end_stuck_sessions();
        }
    }

    fn execute(&self, sql: &str, params: Params) -> Result<()> {
        self.defer(sql, params);
        if self.state().unsent.len() < AT_ONCE { Ok(()) } else { self.flush(false).map(drop) }
    }

    fn query(
        &self,
        sql: &str,
        params: Params,
        each: &mut dyn FnMut(&dyn Row) -> Result<()>,
    ) -> Result<()> {
        self.defer(sql, params);
        self.flush(false)?.iter().try_for_each(|row| each(row))
    }

    fn insert(&self, sql: &str, params: Params) -> Result<i64> {
        let mut id = 0;
        self.query(&format!("{sql} RETURNING id"), params, &mut |row| {
            row.get(0).map(|new| id = new)
        })?;
        Ok(id)
    }

    fn new_ids(&self, table: &str, count: usize) -> Result<Vec<i64>> {
        let sql = format!("SELECT nextval('{table}_id_seq') FROM generate_series(1, {count})");
        let mut ids = Vec::new();
        self.query(&sql, &[], &mut |row| row.get(0).map(|id| ids.push(id)))?;
        Ok(ids)
    }

    fn append(&self, event: Event) -> Result<()> {
        self.state().events.push(event);
        Ok(())
    }

    fn continue_ids(&self, table: &str) -> Result<()> {
        self.execute(
            &format!(
                "SELECT setval(pg_get_serial_sequence('{table}', 'id'), max(id)) FROM {table}"
            ),
            &[],
        )
    }

    fn lock(&self, name: &str) -> Result<()> {
        self.execute(&lock_sql("?"), &[&name])
    }

    fn set_patience(&mut self, patience: Duration) -> Result<()> {
        self.patience = patience;
        self.opened = Instant::now();
        Ok(())
    }

    fn back_up(&self, _: &Path) -> Result<()> {
        Err(invalid!(
            "this board is in PostgreSQL; use `kb export >FILE`, or pg_dump --schema {}",
            self.address.schema()
        ))
    }

    /// The server enforces the constraints, and has no check of its files that a plain role may run.
    fn faults(&self) -> Result<Vec<String>> {
        Ok(Vec::new())
    }
}
