//! When a pass over a repository's forge is due, and which host makes it.
//!
//! The board keeps two hosts apart. On one host a file lock does, so a pass that
//! was killed there holds nothing up.

use crate::store::Subject;
use crate::*;
use serde_json::json;
use std::path::Path;
use std::time::Duration;

/// How long other hosts wait for a pass that has gone silent.
pub const HOLD: Duration = Duration::from_secs(5 * 60);
const LONGEST_BACKOFF: Duration = Duration::from_secs(10 * 60);
/// A wait beyond this is more likely a mistake than a wish.
const LONGEST_ASKED: Duration = Duration::from_secs(86_400);

/// Why a pass did not do all that it should.
#[derive(Debug, Clone)]
pub struct Failure {
    pub error: String,
    pub cure: Option<String>,
}

/// What keeps a pass from beginning.
pub enum Bar {
    OtherHost,
    RateLimit(time::Time),
}

fn bar(tx: &Tx, passes: &Passes, host: &str) -> Option<Bar> {
    let is_others = passes.held_by.as_ref().is_some_and(|holder| holder != host);
    if is_others && passes.held_until > Some(tx.now.wall) {
        return Some(Bar::OtherHost);
    }
    passes.not_before.filter(|&time| time > tx.now.wall).map(Bar::RateLimit)
}

/// `every` is the pause between passes. It doubles with each failure in a row.
pub fn is_due(tx: &Tx, passes: &Passes, host: &str, every: Duration) -> bool {
    let backoff = every.saturating_mul(2u32.saturating_pow(passes.failures.saturating_sub(1)));
    let pause = backoff.min(LONGEST_BACKOFF).max(every);
    let is_time =
        passes.last_at.is_none_or(|last| last + pause <= tx.now.wall || last > tx.now.wall);
    (passes.is_wanted || is_time) && bar(tx, passes, host).is_none()
}

/// Makes the next pass due now.
pub fn hasten(tx: &Tx, repo: &Path) -> Result<()> {
    tx.save_passes(&Passes { is_wanted: true, ..tx.passes(repo)? })
}

/// The caller has its host's lock.
pub fn begin(tx: &Tx, repo: &Path, host: &str) -> Result<Option<Bar>> {
    let passes = tx.passes(repo)?;
    if let Some(bar) = bar(tx, &passes, host) {
        return Ok(Some(bar));
    }
    tx.save_passes(&Passes {
        held_by: Some(host.into()),
        held_until: Some(tx.now.wall + HOLD),
        last_at: Some(tx.now.wall),
        is_wanted: false,
        ..passes
    })?;
    Ok(None)
}

/// Refuses a pass whose place another host has taken.
pub fn renew(tx: &Tx, repo: &Path, host: &str) -> Result<()> {
    let passes = tx.passes(repo)?;
    if passes.held_by.as_deref() != Some(host) {
        return Err(Error::NotYours("another host has taken this pass over".into()));
    }
    tx.save_passes(&Passes { held_until: Some(tx.now.wall + HOLD), ..passes })
}

/// `asked` is how long the forge wants to be left alone.
pub fn end(
    tx: &Tx,
    repo: &Path,
    host: &str,
    failure: Option<Failure>,
    asked: Option<Duration>,
) -> Result<()> {
    let before = tx.passes(repo)?;
    if before.held_by.as_deref() != Some(host) {
        return Ok(());
    }
    let passes = Passes {
        held_by: None,
        held_until: None,
        last_at: Some(tx.now.wall),
        not_before: asked.map(|wait| tx.now.wall + wait.min(LONGEST_ASKED)),
        failures: if failure.is_some() { before.failures.saturating_add(1) } else { 0 },
        error: failure.as_ref().map(|failure| text::head(&failure.error, 800).into()),
        cure: failure.and_then(|failure| failure.cure),
        ..before.clone()
    };
    if passes.needs_person() && !before.needs_person() {
        let payload =
            json!({"need": "forge", "reason": passes.error, "fix": passes.cure, "tasks": []});
        tx.emit(Subject(None, None), EventKind::Stuck, payload)?;
    }
    tx.save_passes(&passes)
}
