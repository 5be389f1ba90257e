//! Values that a config may give as a string or as a number.

use serde::{Deserialize, Deserializer, de};
use serde_json::Value;
use std::str::FromStr;

/// Reads a value that may be written as a string or as a number.
pub(crate) fn parse_scalar<'de, D, T>(from: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: FromStr<Err = String>,
{
    match Value::deserialize(from)? {
        Value::String(text) => text.parse(),
        other => other.to_string().parse(),
    }
    .map_err(de::Error::custom)
}
