//! Reading a Hermes Kanban file without changing it.
//!
//! Rows are read by their columns' names, since each release of Hermes adds some.

use kb_board::{Result, invalid, time::Time};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags};
use serde_json::{Map, Value};
use std::collections::BTreeMap;
use std::{fs, path::Path};

/// Its fields are taken out as they are used, so what is left was not carried.
pub struct Row(pub Map<String, Value>);

pub type Tables = BTreeMap<String, Vec<Row>>;

pub fn read(file: &Path) -> Result<Tables> {
    let tables = tables(file)
        .map_err(|why| invalid!("cannot read {} as a Hermes board: {why}", file.display()))?;
    match ["tasks", "task_links", "task_events"]
        .into_iter()
        .find(|name| !tables.contains_key(*name))
    {
        Some(name) => {
            Err(invalid!("{} is not a Hermes board: it has no table {name}", file.display()))
        }
        None => Ok(tables),
    }
}

/// Opening a board that nobody has open would leave files beside it, so that is read from a copy.
fn tables(file: &Path) -> anyhow::Result<Tables> {
    let beside = |suffix: &str| {
        file.with_file_name(format!("{}{suffix}", file.file_name().unwrap_or_default().display()))
    };
    let folder = tempfile::tempdir()?;
    let db = if beside("-shm").exists() {
        Connection::open_with_flags(file, OpenFlags::SQLITE_OPEN_READ_ONLY)?
    } else {
        std::io::copy(
            &mut fs::File::open(file)?,
            &mut fs::File::create(folder.path().join("copy"))?,
        )?;
        kb_host::if_exists(fs::copy(beside("-wal"), folder.path().join("copy-wal")))?;
        Connection::open(folder.path().join("copy"))?
    };
    db.execute_batch("BEGIN")?;
    let mut tables = Tables::new();
    for mut table in rows(
        &db,
        "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'",
    )? {
        let name = table.text("name").unwrap_or_default();
        tables.insert(
            name.clone(),
            rows(&db, &format!("SELECT * FROM \"{}\" NOT INDEXED", name.replace('"', "\"\"")))?,
        );
    }
    Ok(tables)
}

fn rows(db: &Connection, sql: &str) -> rusqlite::Result<Vec<Row>> {
    let mut statement = db.prepare(sql)?;
    let names: Vec<String> = statement.column_names().map(Into::into).collect();
    let value = |cell: ValueRef| match cell {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(number) => number.into(),
        ValueRef::Real(number) => (number as i64).into(),
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => String::from_utf8_lossy(bytes).into(),
    };
    let read = |row: &rusqlite::Row| {
        let fields =
            names.iter().enumerate().map(|(at, name)| Ok((name.clone(), value(row.get_ref(at)?))));
        fields.collect::<rusqlite::Result<_>>().map(Row)
    };
    statement.query_map([], read)?.collect()
}

impl Row {
    pub fn text(&mut self, column: &str) -> Option<String> {
        self.0.remove(column)?.as_str().filter(|text| !text.trim().is_empty()).map(Into::into)
    }

    pub fn number(&mut self, column: &str) -> Option<i64> {
        self.0.remove(column)?.as_i64()
    }

    pub fn time(&mut self, column: &str) -> Option<Time> {
        self.number(column).map(|seconds| Time(seconds.clamp(0, 1 << 36) * 1000))
    }

    /// Text that is not JSON is kept as a string.
    pub fn json(&mut self, column: &str) -> Option<Value> {
        self.text(column).map(|text| serde_json::from_str(&text).unwrap_or(text.into()))
    }
}
