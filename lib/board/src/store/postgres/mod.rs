//! A board in a schema of a PostgreSQL server, which many hosts share.
//!
//! Locks are taken in one order, so transactions do not deadlock: the writers'
//! lock, then rows, then a claimer's locks (it waits for no row), then the events'
//! lock. That last is taken only to commit, so events become visible in the order
//! of their ids.
//!
//! Behind a pooler nothing outlasts a transaction, since the next may get another connection.

mod address;
mod begin;
mod connection;
mod dialect;
mod pooler;
mod schema;
mod session;
mod settings;
mod tls;

pub use address::Address;
pub use connection::listen;
pub use schema::create;
pub use tls::cryptography;

use super::records::{Record, marks};
use super::{Driver, Mode, Params, Row, refuse_newer};
use crate::{Error, Event, Result, invalid};
use begin::{Begin, Begun, lock_sql};
use connection::Connection;
use session::Session;
use std::cell::{Cell, RefCell};
use std::path::Path;
use std::time::{Duration, Instant};

/// How many statements are sent without waiting for an answer, and how many events go in one.
const AT_ONCE: usize = 200;
/// A sender that is frozen, or behind a proxy, still answers keepalives. Its
/// session is ended by whoever waits for it, once its statement has taken this long to arrive.
const STATEMENT_ARRIVES_WITHIN: &str = "15s";

/// All the time that a caller with under a second of patience will give the server.
const SHORT_CALL: Duration = Duration::from_secs(3);

pub struct Postgres {
    address: Address,
    patience: Duration,
    opened: Instant,
    session: RefCell<Session>,
    open: RefCell<Option<Open>>,
    is_reading_ahead: Cell<bool>,
}

/// A transaction under way.
#[derive(Default)]
struct Open {
    /// Its id on the server, if it writes.
    id: Option<String>,
    events: Vec<Event>,
}

impl Postgres {
    pub fn open(address: &Address, patience: Duration) -> Result<Self> {
        let opened = Instant::now();
        let session =
            Session::new(Connection::open(address, latest(opened, patience), || ())?).into();
        Ok(Self {
            address: address.clone(),
            patience,
            opened,
            session,
            open: None.into(),
            is_reading_ahead: false.into(),
        })
    }

    fn latest(&self) -> Instant {
        latest(self.opened, self.patience)
    }

    fn reconnect(&self) -> Result<()> {
        self.session.replace(Session::new(Connection::open(&self.address, self.latest(), || ())?));
        Ok(())
    }

    fn script(&self, sql: &str) -> Result<Vec<Option<String>>> {
        self.session.borrow().script(sql, self.latest())
    }

    fn is_lost(&self) -> bool {
        self.session.borrow().connection.is_lost()
    }

    fn state(&self) -> std::cell::RefMut<'_, Open> {
        std::cell::RefMut::map(self.open.borrow_mut(), Option::get_or_insert_default)
    }

    fn start(&self, mode: Mode, sync: bool) -> Result<Begun> {
        let begin = Begin { schema: self.address.schema(), mode, sync, patience: self.patience };
        begin.send(&mut self.session.borrow_mut(), self.latest())
    }

    /// Sends the rest, with the events last, and commits.
    fn finish(&self, events: &[Event]) -> Result<()> {
        let mut session = self.session.borrow_mut();
        if session.is_about_to_forget() {
            session.flush(self.latest())?;
        }
        if !events.is_empty() {
            // The checks run before the lock that every other commit waits for.
            session.defer("SET CONSTRAINTS ALL IMMEDIATE", &[]);
            session
                .defer(&(lock_sql("'events'") + ", pg_notify(?, '')"), &[&self.address.schema()]);
        }
        for (at, events) in events.chunks(AT_ONCE).enumerate() {
            if at > 0 {
                session.flush(self.latest())?;
            }
            let rows =
                vec![format!("({})", marks(Event::COLUMNS.split(',').count())); events.len()];
            let sql = format!("INSERT INTO events ({}) VALUES {}", Event::COLUMNS, rows.join(","));
            let values = events
                .iter()
                .flat_map(|event| event.with_params(|params| dialect::values(&params[1..])));
            session.defer_values(sql, values.collect());
        }
        session.commit(self.latest())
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

impl Driver for Postgres {
    fn begin(&self, mode: Mode, sync: bool) -> Result<super::Begun> {
        if self.is_lost() {
            self.reconnect()?;
        }
        self.open.replace(Some(Open::default()));
        let begun = match self.start(mode, sync) {
            // The server was restarted, or dropped us, since the last transaction.
            Err(_) if self.session.borrow().connection.client.is_closed() => {
                self.reconnect().and_then(|()| self.start(mode, sync))
            }
            begun => begun,
        }?;
        self.state().id = begun.id;
        Ok(super::Begun { format: refuse_newer(begun.format)?, server: Some(begun.time) })
    }

    fn change_tables(&self, from: u32) -> Result<()> {
        let latest = Instant::now() + schema::PATIENCE;
        self.session.borrow().script(&schema::changes(from), latest).map(drop)
    }

    fn commit(&self) -> Result<()> {
        let events = std::mem::take(&mut self.state().events);
        let result = self.finish(&events);
        let id = self.state().id.take();
        let is_lost = self.is_lost();
        // What adds no event can be repeated.
        let result = match (result, id.zip(events.last())) {
            (Err(lost), Some((id, event))) if is_lost => self.find_out(&id, event, lost),
            (result, _) => result,
        };
        result.map(|()| _ = self.open.take())
    }

    fn end(&self) {
        if self.open.take().is_some() {
            self.session.borrow_mut().abandon();
            if !self.is_lost() {
                _ = self.script("ROLLBACK");
            }
        }
        if self.session.borrow().connection.take_lock_timeout() {
            self.end_stuck_sessions();
        }
    }

    fn execute(&self, sql: &str, params: Params) -> Result<()> {
        let mut session = self.session.borrow_mut();
        if session.defer(sql, params) < AT_ONCE { Ok(()) } else { session.flush(self.latest()) }
    }

    fn query(
        &self,
        sql: &str,
        params: Params,
        each: &mut dyn FnMut(&dyn Row) -> Result<()>,
    ) -> Result<()> {
        if self.is_reading_ahead.get() {
            self.session.borrow_mut().ask_ahead(sql, params);
            return Ok(());
        }
        let rows = self.session.borrow_mut().query(sql, params, self.latest())?;
        rows.iter().try_for_each(|row| each(row))
    }

    fn read_ahead(&self, ask: &dyn Fn()) {
        let was_reading_ahead = self.is_reading_ahead.replace(true);
        ask();
        self.is_reading_ahead.set(was_reading_ahead);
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
