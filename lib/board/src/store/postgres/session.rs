//! Sending statements in few round trips, and what a connection remembers between them.
//!
//! Statements wait until an answer is needed, and then go together. One that is used again
//! is prepared. Behind a pooler that lasts only to the end of the transaction, and so do settings.

use super::connection::Connection;
use super::dialect::{self, Parameter};
use super::pooler;
use crate::Result;
use crate::store::value::SqlValue;
use crate::store::{Params, Put};
use futures_util::future::try_join_all;
use std::collections::HashMap;
use std::time::{Duration, Instant};
use tokio_postgres::types::ToSql;
use tokio_postgres::{Row, SimpleQueryMessage, Statement};

/// The slowest link that kb allows for, in bytes a second: 1 Mbit/s.
const SLOWEST_LINK: f64 = 125_000.0;
/// A statement with a list of values has a text for each length, so there is no end to them.
const MOST_REMEMBERED: usize = 500;

pub struct Session {
    pub connection: Connection,
    unsent: Vec<(String, Vec<Parameter>)>,
    unsent_bytes: usize,
    /// The queries that were asked ahead since the last change or lock.
    ahead: HashMap<String, Answer>,
    /// Each statement that was run, prepared from its second use on.
    seen: HashMap<String, Option<Statement>>,
    /// There is no pooler between. It is known from the first transaction on.
    is_direct: bool,
    has_settings: bool,
    /// The statements that a script can name by their place here.
    shorthands: Vec<String>,
}

enum Answer {
    /// With the query's place among the unsent statements.
    Awaited(usize),
    Rows(Vec<Row>),
}

impl Session {
    pub fn new(connection: Connection) -> Self {
        Self {
            connection,
            unsent: Vec::new(),
            unsent_bytes: 0,
            ahead: HashMap::new(),
            seen: HashMap::new(),
            is_direct: false,
            has_settings: false,
            shorthands: Vec::new(),
        }
    }

    /// `backend` is the id of the server process that has run a statement.
    pub fn note_backend(&mut self, backend: i64) {
        self.is_direct = self.is_direct || pooler::is_direct(&self.connection.client, backend);
    }

    /// What a transaction must begin with in order to have these settings, each `NAME = VALUE`.
    pub fn settings_sql(&mut self, settings: &[&str], latest: Instant) -> Result<String> {
        let sql = |scope| {
            settings.iter().map(|setting| format!("SET {scope} {setting};")).collect::<String>()
        };
        if !self.is_direct {
            return Ok(sql("LOCAL"));
        }
        if !self.has_settings {
            self.script(&sql("SESSION"), latest)?;
            self.has_settings = true;
        }
        Ok(String::new())
    }

    /// How a script can run `sql`, with no new plan each time if the connection can keep one.
    pub fn shorthand(&mut self, sql: String, latest: Instant) -> Result<String> {
        if !self.is_direct {
            return Ok(sql + ";");
        }
        let known = self.shorthands.iter().position(|known| *known == sql);
        let place = known.unwrap_or(self.shorthands.len());
        if known.is_none() {
            self.script(&format!("PREPARE kb_{place} AS {sql}"), latest)?;
            self.shorthands.push(sql);
        }
        Ok(format!("EXECUTE kb_{place};"))
    }

    /// Runs statements in one round trip, and returns the last row that any gave.
    pub fn script(&self, sql: &str, latest: Instant) -> Result<Vec<Option<String>>> {
        let messages = self.connection.wait(latest, self.connection.client.simple_query(sql))?;
        let row = messages.iter().rev().find_map(|message| match message {
            SimpleQueryMessage::Row(row) => {
                Some((0..row.len()).map(|at| row.get(at).map(Into::into)).collect())
            }
            _ => None,
        });
        Ok(row.unwrap_or_default())
    }

    /// For a statement that may change or lock something. Returns how many are waiting.
    pub fn defer(&mut self, sql: &str, params: Params) -> usize {
        self.ahead.clear();
        self.push(sql, params) + 1
    }

    pub fn defer_values(&mut self, sql: String, values: Vec<Parameter>) {
        self.ahead.clear();
        self.unsent.push((sql, values));
    }

    /// Returns the statement's place.
    fn push(&mut self, sql: &str, params: Params) -> usize {
        let size = |param: &&dyn Put| match param.put() {
            SqlValue::Text(text) => text.len(),
            SqlValue::Bytes(bytes) => bytes.len(),
            _ => 0,
        };
        self.unsent_bytes += params.iter().map(size).sum::<usize>();
        self.unsent.push((sql.into(), dialect::values(params)));
        self.unsent.len() - 1
    }

    /// The query goes with the next round trip, and its rows are kept for one [`Session::query`].
    pub fn ask_ahead(&mut self, sql: &str, params: Params) {
        let place = self.push(sql, params);
        self.ahead.insert(key(sql, params), Answer::Awaited(place));
    }

    pub fn query(&mut self, sql: &str, params: Params, latest: Instant) -> Result<Vec<Row>> {
        if !sql.starts_with("SELECT") {
            self.ahead.clear();
        }
        let asked = if self.ahead.is_empty() { None } else { self.ahead.remove(&key(sql, params)) };
        let place = match asked {
            Some(Answer::Rows(rows)) => return Ok(rows),
            Some(Answer::Awaited(place)) => place,
            None => self.push(sql, params),
        };
        self.prepare(latest)?;
        Ok(self.send(latest)?.swap_remove(place))
    }

    /// Sends what was deferred.
    pub fn flush(&mut self, latest: Instant) -> Result<()> {
        self.prepare(latest)?;
        self.send(latest).map(drop)
    }

    fn prepare(&mut self, latest: Instant) -> Result<()> {
        if self.seen.len() > MOST_REMEMBERED {
            self.seen.clear();
        }
        for (sql, values) in &self.unsent {
            match self.seen.get_mut(sql) {
                None => _ = self.seen.insert(sql.clone(), None),
                Some(statement @ None) => {
                    let types: Vec<_> = values.iter().map(|(_, kind)| kind.clone()).collect();
                    let sql = dialect::statement(sql);
                    let prepare = self.connection.client.prepare_typed(&sql, &types);
                    *statement = Some(self.connection.wait(latest, prepare)?);
                }
                Some(Some(_)) => {}
            }
        }
        Ok(())
    }

    /// Sends what was deferred, and commits. Behind a pooler, what is prepared is let go first.
    pub fn commit(&mut self, latest: Instant) -> Result<()> {
        self.defer("COMMIT", &[]);
        if self.is_direct {
            return self.flush(latest);
        }
        self.seen.clear();
        self.send(latest).map(drop)
    }

    /// Whether what is waiting should go before [`Session::commit`], while it can use what is prepared.
    pub fn is_about_to_forget(&self) -> bool {
        !self.is_direct && self.seen.values().any(Option::is_some)
    }

    /// Drops what a transaction that will not commit has left.
    pub fn abandon(&mut self) {
        self.unsent.clear();
        self.unsent_bytes = 0;
        self.ahead.clear();
        if !self.is_direct {
            self.seen.clear();
        }
    }

    /// Returns the rows of each statement, but for those that are kept for later.
    fn send(&mut self, latest: Instant) -> Result<Vec<Vec<Row>>> {
        let mut ahead = std::mem::take(&mut self.ahead);
        let unsent = std::mem::take(&mut self.unsent);
        let sending =
            Duration::from_secs_f64(std::mem::take(&mut self.unsent_bytes) as f64 / SLOWEST_LINK);
        let (client, seen) = (&self.connection.client, &self.seen);
        let calls = unsent.iter().map(|(sql, values)| async move {
            let typed =
                values.iter().map(|(value, kind)| (&**value as &(dyn ToSql + Sync), kind.clone()));
            match seen.get(sql) {
                Some(Some(statement)) => {
                    client
                        .query(statement, &typed.map(|(value, _)| value).collect::<Vec<_>>())
                        .await
                }
                _ => client.query_typed(&dialect::statement(sql), &typed.collect::<Vec<_>>()).await,
            }
        });
        let mut answers = self.connection.wait(latest + sending, try_join_all(calls))?;
        for answer in ahead.values_mut() {
            if let Answer::Awaited(place) = *answer {
                *answer = Answer::Rows(std::mem::take(&mut answers[place]));
            }
        }
        self.ahead = ahead;
        Ok(answers)
    }
}

fn key(sql: &str, params: Params) -> String {
    format!("{:?}", Vec::from_iter(params.iter().map(|param| param.put()))) + sql
}
