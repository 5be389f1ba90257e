//! How records map to rows.

use super::{Mode, Params, Row, Tx};
use crate::Result;
use crate::model::fields::with_task_fields;
use crate::model::*;

pub trait Record: Sized {
    const TABLE: &str;
    /// The key column, which `COLUMNS` leaves out.
    const KEY: &str;
    const COLUMNS: &str;
    fn from_row(row: &dyn Row) -> Result<Self>;
    /// Calls `then` with the key and then each column.
    fn with_params<T>(&self, then: impl FnOnce(Params) -> T) -> T;
}

/// Maps a struct to a table. It does not compile unless it names every field,
/// as a column or after `apart:`, for one that is kept in another table. A `derived`
/// column is written from the method of that name, for indexes to use.
macro_rules! record {
    ($type:ident in $table:literal by $key:ident: $first:ident $(, $column:ident)* $(; apart: $($apart:ident),*; derived: $($derived:ident),*)?) => {
        impl Record for $type {
            const TABLE: &str = $table;
            const KEY: &str = stringify!($key);
            const COLUMNS: &str = concat!(stringify!($first) $(, ",", stringify!($column))* $($(, ",", stringify!($derived))*)?);

            fn from_row(row: &dyn Row) -> Result<Self> {
                let mut columns = 0..;
                let mut next = || columns.next().unwrap();
                Ok(Self {
                    $key: row.get(next())?,
                    $first: row.get(next())?,
                    $($column: row.get(next())?,)*
                    $($($apart: Default::default(),)*)?
                })
            }

            fn with_params<T>(&self, then: impl FnOnce(Params) -> T) -> T {
                then(&[&self.$key, &self.$first $(, &self.$column)* $($(, &self.$derived())*)?])
            }
        }
    };
}

macro_rules! task_record {
    ($(#[$_doc:meta])* body: $_type:ty, $($(#[$doc:meta])* $name:ident: $type:ty,)*) => {
        record!(Task in "tasks" by id: status, run, priority, waiting_on, not_before, retry_at, key,
            title, consecutive_failures, free_retries, added_by, followup_depth, delegated,
            created_at, updated_at, archived_at, last_host, reason, result, skills, queued_on, work,
            gate, landing, landed, sandbox, unread_comments, question, plan,
            goal, held, after, kept_env, escalation, issue $(, $name)*;
            apart: parents, body; derived: pending_review, is_followed);
    };
}
with_task_fields!(task_record);
record!(Run in "runs" by id: task, outcome, attempt, secret, profile, kind, needs_verify, host,
    boot, holds_dir, claimed_at, started_at, heartbeat_at, expires_at, expires_awake, ended_at,
    extensions, pid, supervisor_pid, verdict, request, cause, exit_code, signal, cpu_seconds,
    peak_memory, note, error, summary, resumed, depth, parent_run, role, diagnostic, agent, usage,
    limits, progress, changes, metadata, checkpoint, port, batch, holds_queue, sandbox, fallback_for, budget_usd, unread_comments, options, answered, taken_by);
record!(Event in "events" by id: task, run, kind, at, payload);
record!(Comment in "comments" by id: task, run, author, at, body, read_at);
record!(Attachment in "attachments" by id: task, run, name, path, bytes, at);
record!(Pause in "brakes" by scope: reason, until, strikes, last_run, failed, cause);
record!(Schedule in "schedules" by key: every, zone, next_at, last_task, task);
record!(Trouble in "troubles" by id: since, is_told);
record!(Cursor in "sinks" by name: sent, failures, retry_at, error);
record!(Passes in "passes" by repo: held_by, held_until, last_at, not_before, is_wanted, failures, error, cure);
record!(Host in "hosts" by id: name, max_running, draining, ticked_at, low_disk);

impl Tx<'_> {
    /// The records that `rest`, the text after the table's name, picks.
    pub(super) fn select<R: Record>(&self, rest: &str, params: Params) -> Result<Vec<R>> {
        let sql = format!(
            "SELECT {},{} FROM {} {rest}{}",
            R::KEY,
            R::COLUMNS,
            R::TABLE,
            self.row_lock::<R>()
        );
        self.rows(&sql, params, R::from_row)
    }

    /// On a server, claims and heartbeats run beside the one writer, so each
    /// locks the rows that it reads of those that the others change.
    pub(super) fn row_lock<R: Record>(&self) -> &'static str {
        match (self.is_shared, self.mode, R::TABLE) {
            (true, Mode::Claim, "tasks") => " FOR UPDATE SKIP LOCKED",
            (true, Mode::Write | Mode::WriteOne, "tasks" | "runs" | "hosts" | "sinks") => {
                " FOR UPDATE"
            }
            _ => "",
        }
    }

    /// Inserts a record under a new id, and returns that.
    pub(super) fn insert<R: Record>(&self, record: &R) -> Result<i64> {
        insert(self.db, record)
    }

    pub(super) fn update<R: Record>(&self, record: &R) -> Result<()> {
        self.update_columns(record, |_| true)
    }

    /// A column that is not named costs no work on its indexes and constraints.
    pub(super) fn update_columns<R: Record>(
        &self,
        record: &R,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<()> {
        record.with_params(|params| {
            let wanted =
                R::COLUMNS.split(',').zip(&params[1..]).filter(|(name, _)| is_wanted(name));
            let (names, mut values): (Vec<_>, Vec<_>) =
                wanted.map(|(name, value)| (name, *value)).unzip();
            values.push(params[0]);
            self.execute(
                &format!("UPDATE {} SET {}=? WHERE {} = ?", R::TABLE, names.join("=?,"), R::KEY),
                &values,
            )
        })
    }

    /// Inserts a record under the key that it has, followed by the SQL `then`.
    pub(super) fn insert_keyed<R: Record>(&self, record: &R, then: &str) -> Result<()> {
        record.with_params(|params| {
            let marks = marks(params.len());
            let sql = format!(
                "INSERT INTO {} ({},{}) VALUES ({marks}) {then}",
                R::TABLE,
                R::KEY,
                R::COLUMNS
            );
            self.execute(&sql, params)
        })
    }

    /// Stores a record whether or not its key is there.
    pub(super) fn put<R: Record>(&self, record: &R) -> Result<()> {
        let fresh = R::COLUMNS.replace(',', ",excluded.");
        let then =
            format!("ON CONFLICT ({}) DO UPDATE SET ({}) = (excluded.{fresh})", R::KEY, R::COLUMNS);
        self.insert_keyed(record, &then)
    }
}

pub(super) fn insert<R: Record>(db: &dyn super::Driver, record: &R) -> Result<i64> {
    record.with_params(|params| {
        let marks = marks(params.len() - 1);
        db.insert(
            &format!("INSERT INTO {} ({}) VALUES ({marks})", R::TABLE, R::COLUMNS),
            &params[1..],
        )
    })
}

pub(super) fn marks(count: usize) -> String {
    "?,".repeat(count - 1) + "?"
}
