//! What an expired lease means.
//!
//! Expiry alone never takes a task from a process on this host: the kernel
//! knows whether it lives, and the board's clock does not.

use super::close;
use crate::*;
use serde_json::json;

/// What this host can see of a supervised run.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Presence {
    Alive,
    Dead,
    /// It was started on another host.
    Elsewhere,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Remedy {
    Extend,
    TakeBack(Cause),
    /// Its files know how it ended, so a supervisor must close it.
    Settle,
}

pub fn remedy(run: &Run, presence: Presence) -> Remedy {
    match presence {
        _ if run.is_manual() => Remedy::TakeBack(Cause::LeaseExpired),
        _ if !run.is_supervised() => Remedy::TakeBack(Cause::NeverPickedUp),
        Presence::Alive => Remedy::Extend,
        Presence::Dead => Remedy::Settle,
        Presence::Elsewhere => Remedy::TakeBack(Cause::LeaseExpired),
    }
}

/// Whether the run's own host has had time to stop it, if it is another.
pub fn is_due(run: &Run, presence: Presence, tx: &Tx) -> bool {
    let may_live = tx.is_shared && run.is_supervised() && presence == Presence::Elsewhere;
    !may_live || Run::stopped_by(run.expires_at, run.limits.kill_grace) <= tx.now.wall
}

pub fn expired(tx: &Tx) -> Result<Vec<Run>> {
    let mut runs = tx.open_runs()?;
    runs.retain(|run| run.is_expired(&tx.now));
    Ok(runs)
}

/// Applies the remedy for `seen`, unless the run has moved on since it was read.
pub fn apply(tx: &Tx, seen: &Run, presence: Presence) -> Result<Option<Run>> {
    let unchanged = |run: &Run| {
        run.is_open()
            && run.is_expired(&tx.now)
            && run.started_at == seen.started_at
            && is_due(run, presence, tx)
    };
    let Some(mut run) = tx.run(seen.id)?.filter(unchanged) else { return Ok(None) };
    match remedy(&run, presence) {
        Remedy::Extend => {
            // This is our bookkeeping, so it does not spend `max_extensions`.
            run.expire_in(run.limits.ttl.0, &tx.now);
            tx.save_run(&run)?;
            tx.emit(
                &run,
                EventKind::Extended,
                json!({"by": "reclaim", "expires_at": run.expires_at}),
            )?;
            Ok(Some(run))
        }
        Remedy::TakeBack(cause) => {
            let draft = tx.salvage(run.id)?.unwrap_or_default();
            let ending = Ending::bare(Some(cause), Salvage { source: Source::Reclaim, ..draft });
            Ok(Some(close::close(tx, &run.lease(), ending)?.run))
        }
        Remedy::Settle => Ok(None),
    }
}
