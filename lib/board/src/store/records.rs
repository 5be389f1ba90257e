//! How records and their fields map to rows and columns.

use super::{Params, Tx};
use crate::time::{Awake, Span, Time, Window};
use crate::*;
use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ValueRef};
use rusqlite::{Row, ToSql};
use serde::{Serialize, de::DeserializeOwned};
use std::time::Duration;

pub trait Record: Sized {
    const TABLE: &str;
    /// The key column, which `COLUMNS` leaves out.
    const KEY: &str;
    const COLUMNS: &str;

    fn from_row(row: &Row) -> rusqlite::Result<Self>;
    /// Calls `then` with the key and then each column.
    fn with_params<T>(&self, then: impl FnOnce(Params) -> T) -> T;
}

/// Maps a struct to a table. Fields after the `;` are stored as JSON.
macro_rules! record {
    ($type:ident in $table:literal by $key:ident: $first:ident $(, $plain:ident)*; $($json:ident),*) => {
        impl Record for $type {
            const TABLE: &str = $table;
            const KEY: &str = stringify!($key);
            const COLUMNS: &str = concat!(
                stringify!($first) $(, ",", stringify!($plain))* $(, ",", stringify!($json))*
            );

            fn from_row(row: &Row) -> rusqlite::Result<Self> {
                let mut columns = 0..;
                let mut next = || columns.next().unwrap();
                let mut record = Self::default();
                record.$key = row.get(next())?;
                record.$first = row.get(next())?;
                $(record.$plain = row.get(next())?;)*
                $(record.$json = row.get::<_, Json<_>>(next())?.0;)*
                Ok(record)
            }

            fn with_params<T>(&self, then: impl FnOnce(Params) -> T) -> T {
                then(&[&self.$key, &self.$first $(, &self.$plain)* $(, &Json(&self.$json))*])
            }
        }
    };
}

record!(Task in "tasks" by id:
    status, run, priority, waiting_on, not_before, retry_at, assignee, tenant, key, title,
    consecutive_failures, free_retries, added_by, followup_depth, delegated, created_at, updated_at,
    archived_at, workspace, branch, base, review, model, max_runtime, failure_limit, reason,
    max_iterations, result, body;
    skills, command, verify, metadata);
record!(Run in "runs" by id:
    task, outcome, attempt, secret, profile, manual, needs_verify, host, boot, holds_dir, claimed_at,
    started_at, heartbeat_at, expires_at, expires_awake, ended_at, extensions, pid,
    supervisor_pid, verdict, request, cause, exit_code, signal, note, error, summary, resumed,
    depth, parent_run, role, diagnostic;
    agent, usage, limits, progress, changes, metadata, checkpoint);
record!(Event in "events" by id: task, run, kind, at; payload);
record!(Comment in "comments" by id: task, run, author, at, body;);
record!(Attachment in "attachments" by id: task, run, name, path, bytes, at;);
record!(Brake in "brakes" by scope: reason, until, strikes, last_run; failed);

impl Tx<'_> {
    /// The records that `rest`, the text after the table's name, picks.
    pub(super) fn select<R: Record>(&self, rest: &str, params: Params) -> Result<Vec<R>> {
        let sql = format!("SELECT {},{} FROM {} {rest}", R::KEY, R::COLUMNS, R::TABLE);
        self.rows(&sql, params, R::from_row)
    }

    /// Inserts a record under a new id, and returns that.
    pub(super) fn insert<R: Record>(&self, record: &R) -> Result<i64> {
        record.with_params(|params| {
            let marks = marks(params.len() - 1);
            let sql = format!("INSERT INTO {} ({}) VALUES ({marks})", R::TABLE, R::COLUMNS);
            self.execute(&sql, &params[1..])
        })?;
        Ok(self.db.last_insert_rowid())
    }

    pub(super) fn update<R: Record>(&self, record: &R) -> Result<()> {
        record.with_params(|params| {
            let (key, columns) = params.split_at(1);
            let marks = marks(columns.len());
            let sql = format!(
                "UPDATE {} SET ({}) = ({marks}) WHERE {} = ?",
                R::TABLE,
                R::COLUMNS,
                R::KEY
            );
            self.execute(&sql, &[columns, key].concat())
        })
    }
}

fn marks(count: usize) -> String {
    "?,".repeat(count - 1) + "?"
}

/// A value as JSON text, with JSON's null as SQL's.
pub struct Json<T>(pub T);

impl<T: Serialize> ToSql for Json<T> {
    fn to_sql(&self, to: Assign) -> rusqlite::Result<()> {
        let text = serde_json::to_string(&self.0)
            .map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))?;
        (text != "null").then_some(text).into_sql(to)
    }
}

impl<T: DeserializeOwned> FromSql for Json<T> {
    fn column_result(value: ValueRef) -> FromSqlResult<Self> {
        let text = value.as_str_or_null()?.unwrap_or("null");
        serde_json::from_str(text).map(Self).map_err(|error| FromSqlError::Other(error.into()))
    }
}

/// Stores each type as `$stored`, through two conversions.
macro_rules! columns {
    ($($type:ty),* as $stored:ty: $put:expr, $get:expr) => {$(
        impl ToSql for $type {
            fn to_sql(&self, to: Assign) -> rusqlite::Result<()> {
                let put: fn(&Self) -> $stored = $put;
                put(self).into_sql(to)
            }
        }

        impl FromSql for $type {
            fn column_result(value: ValueRef) -> FromSqlResult<Self> {
                let get: fn($stored) -> std::result::Result<Self, String> = $get;
                get(FromSql::column_result(value)?).map_err(|why| FromSqlError::Other(why.into()))
            }
        }
    )*};
}

columns!(TaskId, RunId, EventId, Time, Awake as i64: |value| value.0, |number| Ok(Self(number)));
columns!(Status, Outcome, Cause, VerdictKind, Request, Role, Workspace as String:
    ToString::to_string, |text| text.parse());
columns!(Window as i64:
    |span| span.0.as_millis() as i64, |millis| Ok(Span(Duration::from_millis(millis as u64))));
