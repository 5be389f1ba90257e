//! From the store's statements and values to PostgreSQL's, and back.

use crate::store::cell::{Cell, Kind};
use crate::store::{Params, Row};
use crate::{Error, Result};
use std::borrow::Cow;
use tokio_postgres::types::{ToSql, Type};

/// Text there cannot hold NUL. So NUL is stored as this and `0`, and this as itself twice.
const ESCAPE: char = '\u{ffff}';

pub type Value = (Box<dyn ToSql + Send + Sync>, Type);

/// Numbers the `?`s, and drops SQLite's index hint. No statement has either inside a string.
pub fn statement(sql: &str) -> String {
    let sql = match sql.split_once("INDEXED BY ") {
        Some((start, rest)) => start.to_owned() + rest.split_once(' ').map_or("", |(_, rest)| rest),
        None => sql.into(),
    };
    let mut parts = sql.split('?');
    let start = parts.next().unwrap_or_default().to_owned();
    parts.zip(1..).fold(start, |sql, (part, number)| {
        match part.starts_with(|c: char| c.is_ascii_digit()) {
            true => sql + "$" + part,
            false => sql + &format!("${number}{part}"),
        }
    })
}

pub fn values(params: Params) -> Vec<Value> {
    let value = |cell| -> Value {
        match cell {
            Cell::Null(Kind::Int) => (Box::new(None::<i64>), Type::INT8),
            Cell::Null(Kind::Real) => (Box::new(None::<f64>), Type::FLOAT8),
            Cell::Null(Kind::Text) => (Box::new(None::<String>), Type::TEXT),
            Cell::Null(Kind::Bytes) => (Box::new(None::<Vec<u8>>), Type::BYTEA),
            Cell::Int(number) => (Box::new(number), Type::INT8),
            Cell::Real(number) => (Box::new(number), Type::FLOAT8),
            Cell::Text(text) => (Box::new(escaped(&text)), Type::TEXT),
            Cell::Bytes(bytes) => (Box::new(bytes.into_owned()), Type::BYTEA),
        }
    };
    params.iter().map(|param| value(param.put())).collect()
}

fn escaped(text: &str) -> String {
    text.replace(ESCAPE, "\u{ffff}\u{ffff}").replace('\0', "\u{ffff}0")
}

fn unescaped(text: &str) -> Cow<'_, str> {
    if !text.contains(ESCAPE) {
        return text.into();
    }
    let mut chars = text.chars();
    let next =
        || chars.next().map(|c| if c == ESCAPE && chars.next() == Some('0') { '\0' } else { c });
    std::iter::from_fn(next).collect()
}

impl Row for tokio_postgres::Row {
    fn cell(&self, at: usize) -> Result<Cell<'_>> {
        let cell = match *self.columns()[at].type_() {
            Type::INT8 => self.try_get(at).map(|cell: Option<_>| cell.map(Cell::Int)),
            Type::FLOAT8 => self.try_get(at).map(|cell: Option<_>| cell.map(Cell::Real)),
            Type::BYTEA => self
                .try_get(at)
                .map(|cell: Option<&[u8]>| cell.map(|bytes| Cell::Bytes(bytes.into()))),
            _ => {
                self.try_get(at).map(|cell: Option<_>| cell.map(|text| Cell::Text(unescaped(text))))
            }
        };
        let cell = cell.map_err(|why| Error::Unusable(format!("the board is damaged ({why})")))?;
        Ok(cell.unwrap_or(Cell::Null(Kind::Text)))
    }
}
