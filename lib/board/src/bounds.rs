//! How large input may be.

use crate::{Result, invalid};
use serde_json::Value;

const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;

/// A title, and each short label: key, assignee, tenant, model, skill, branch.
pub const TITLE: usize = KIB;
pub const NOTE: usize = 4 * KIB;
/// A body, summary, reason, comment, command, metadata or checkpoint.
pub const TEXT: usize = MIB;
pub const JSON_LINE: usize = 8 * MIB;
pub const IMPORTED_LINE: usize = 256 * MIB;
pub const ATTACHMENT: usize = 64 * MIB;
pub const BUNDLE: usize = 32 * MIB;
pub const CONFIG: usize = 8 * MIB;
/// All that the stages of one tick print.
pub const TICK_OUTPUT: usize = 256 * MIB;
/// JSON readers stop at 128 levels, and an export puts a few of its own around a value.
pub const NESTING: usize = 120;
pub const BATCH: usize = 1_000_000;
/// The issues in one listing of a tracker, and the size of the whole listing.
pub const LISTED_ISSUES: usize = 100_000;
pub const LISTING: usize = 64 * MIB;
/// How much may wait for a peer that has stopped reading. A message counts as at least `MESSAGE` bytes.
pub const UNREAD: usize = 16 * MIB;
pub const MESSAGE: usize = 4 * KIB;
/// The answers that a question may offer.
pub const OPTIONS: usize = 20;
/// How much of each output stream salvage keeps.
pub const TAIL: usize = 256 * KIB;
/// How much of that is left after `kb gc`.
pub const COLLECTED_TAIL: usize = 4 * KIB;

pub fn check(field: &str, bytes: usize, limit: usize) -> Result<()> {
    if bytes <= limit {
        return Ok(());
    }
    let limit = match limit {
        MIB.. => format!("{} MiB", limit / MIB),
        _ => format!("{} KiB", limit / KIB),
    };
    Err(invalid!("`{field}` is over its limit of {limit}; shorten it"))
}

pub fn check_text(field: &str, text: Option<&str>) -> Result<()> {
    check(field, text.map_or(0, str::len), TEXT)
}

pub fn check_json(field: &str, json: Option<&Value>) -> Result<()> {
    let Some(json) = json else { return Ok(()) };
    if nesting(json) > NESTING {
        return Err(invalid!("`{field}` is nested over its limit of {NESTING} levels; flatten it"));
    }
    check(field, json.to_string().len(), TEXT)
}

fn nesting(json: &Value) -> usize {
    match json {
        Value::Array(items) => 1 + items.iter().map(nesting).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(nesting).max().unwrap_or(0),
        _ => 0,
    }
}

/// A label ends up in arguments, the environment and table cells, so it is one
/// short line.
pub fn check_label(field: &str, label: &str) -> Result<()> {
    check(field, label.len(), TITLE)?;
    if label.trim().is_empty() {
        return Err(invalid!("`{field}` is empty; give it a value or leave it out"));
    }
    if label.contains(char::is_control) {
        return Err(invalid!("`{field}` holds a control character; remove it"));
    }
    Ok(())
}
