//! Moving a sink's cursor. It moves only after a delivery, so none is lost.

use crate::{Cursor, EventId, Result, Tx, text};
use std::time::Duration;

const FIRST_WAIT: Duration = Duration::from_secs(5);
const LONGEST_WAIT: Duration = Duration::from_secs(3600);
/// A `Retry-After` beyond this is more likely a mistake than a wish.
const LONGEST_ASKED: Duration = Duration::from_secs(86_400);

/// A sink that is new starts at the present.
pub fn cursor(tx: &Tx, sink: &str) -> Result<Cursor> {
    if let Some(cursor) = tx.cursor(sink)? {
        return Ok(cursor);
    }
    let cursor = Cursor { name: sink.into(), sent: tx.newest_event_id()?, ..Cursor::default() };
    tx.save_cursor(&cursor).map(|()| cursor)
}

/// Whether a sink is new, or has events to look at and no wait to sit out.
pub fn is_due(tx: &Tx, sink: &str) -> Result<bool> {
    let newest = tx.newest_event_id()?;
    Ok(tx
        .cursor(sink)?
        .is_none_or(|cursor| cursor.sent < newest && cursor.retry_at <= Some(tx.now.wall)))
}

/// It never moves back, should two hosts serve one sink.
pub fn advance(tx: &Tx, sink: &str, to: EventId) -> Result<()> {
    let sent = cursor(tx, sink)?.sent.max(to);
    tx.save_cursor(&Cursor { name: sink.into(), sent, ..Cursor::default() })
}

/// `asked` is how long the other side wants us to wait.
pub fn fail(tx: &Tx, sink: &str, error: &str, asked: Option<Duration>) -> Result<Cursor> {
    let mut cursor = cursor(tx, sink)?;
    let own = FIRST_WAIT.saturating_mul(2u32.saturating_pow(cursor.failures)).min(LONGEST_WAIT);
    let wait = asked.map_or(own, |asked| asked.clamp(Duration::from_secs(1), LONGEST_ASKED));
    cursor.failures = cursor.failures.saturating_add(1);
    cursor.retry_at = Some(tx.now.wall + wait);
    cursor.error = Some(text::head(error, 500).into());
    tx.save_cursor(&cursor).map(|()| cursor)
}
