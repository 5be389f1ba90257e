//! From the store's statements and values to PostgreSQL's, and back.

use crate::store::value::{Kind, SqlValue};
use crate::store::{Params, Row};
use crate::{Error, Result};
use std::borrow::Cow;
use tokio_postgres::types::{ToSql, Type};

/// Text there cannot hold NUL. So NUL is stored as this and `0`, and this as itself twice.
const ESCAPE: char = '\u{ffff}';

pub type Parameter = (Box<dyn ToSql + Send + Sync>, Type);

/// Numbers the `?`s, and drops SQLite's index hint. No statement has either inside a string.
pub fn statement(sql: &str) -> String {
    let sql = match sql.split_once("INDEXED BY ") {
        Some((start, rest)) => start.to_owned() + rest.split_once(' ').map_or("", |(_, rest)| rest),
        None => sql.into(),
    };
    let mut parts = sql.split('?');
    let start = parts.next().unwrap_or_default().to_owned();
    parts.zip(1..).fold(start, |sql, (part, number)| {
        if part.starts_with(|c: char| c.is_ascii_digit()) {
            sql + "$" + part
        } else {
            sql + &format!("${number}{part}")
        }
    })
}

pub fn values(params: Params) -> Vec<Parameter> {
    let value = |value| -> Parameter {
        match value {
            SqlValue::Null(Kind::Int) => (Box::new(None::<i64>), Type::INT8),
            SqlValue::Null(Kind::Real) => (Box::new(None::<f64>), Type::FLOAT8),
            SqlValue::Null(Kind::Text) => (Box::new(None::<String>), Type::TEXT),
            SqlValue::Null(Kind::Bytes) => (Box::new(None::<Vec<u8>>), Type::BYTEA),
            SqlValue::Int(number) => (Box::new(number), Type::INT8),
            SqlValue::Real(number) => (Box::new(number), Type::FLOAT8),
            SqlValue::Text(text) => (Box::new(escaped(text)), Type::TEXT),
            SqlValue::Bytes(bytes) => (Box::new(bytes.into_owned()), Type::BYTEA),
        }
    };
    params.iter().map(|param| value(param.put())).collect()
}

fn escaped(text: Cow<str>) -> String {
    if !text.contains(ESCAPE) && !text.contains('\0') {
        return text.into_owned();
    }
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
    fn value(&self, at: usize) -> Result<SqlValue<'_>> {
        let value = match *self.columns()[at].type_() {
            Type::INT8 => self.try_get(at).map(|value: Option<_>| value.map(SqlValue::Int)),
            Type::FLOAT8 => self.try_get(at).map(|value: Option<_>| value.map(SqlValue::Real)),
            Type::BYTEA => self
                .try_get(at)
                .map(|value: Option<&[u8]>| value.map(|bytes| SqlValue::Bytes(bytes.into()))),
            _ => self
                .try_get(at)
                .map(|value: Option<_>| value.map(|text| SqlValue::Text(unescaped(text)))),
        };
        let value =
            value.map_err(|why| Error::Unusable(format!("the board is damaged ({why})")))?;
        Ok(value.unwrap_or(SqlValue::Null(Kind::Text)))
    }
}
