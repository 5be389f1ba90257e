//! A worker's sign of life.
//!
//! The supervisor hears it before the board is even opened, so a board that is
//! down never makes a worker look silent. What the board cannot take is kept in
//! the run's files, and goes with the next heartbeat or with the run's close.

use crate::Client;
use anyhow::Result;
use kb_board::rules::lease;
use kb_board::{Beat, Error, Lease, Run, invalid};
use std::time::Duration;

/// Short, because the worker is waiting.
pub(crate) const PATIENCE: Duration = Duration::from_secs(3);

impl Client {
    pub fn heartbeat(&self, beat: Beat) -> Result<Run> {
        let lease = self
            .actor
            .lease()
            .ok_or_else(|| invalid!("you hold no task, so there is nothing to report on"))?;
        let mut beat = lease::checked_beat(beat)?;
        self.home.wake_pipe(lease.run).send_heartbeat(lease);
        let dir = self.home.run_dir(lease.run);
        let unsent = dir.unsent_beat();
        let earlier = match unsent.read()? {
            Some(earlier) if dir.is_for(lease)? => Some(earlier),
            _ => None,
        };
        if let Some(earlier) = earlier.clone() {
            // Brought up to date first, so that it can never undo this beat.
            beat = beat.over(earlier);
            _ = unsent.write(&beat);
        }
        let result = self.record(lease, &beat);
        match &result {
            Ok(_) if earlier.is_some() => _ = unsent.remove(),
            Err(Error::NotYours(_)) => {}
            Err(_) if beat != Beat::default() && dir.is_for(lease)? => {
                _ = unsent.write_synced(&beat);
            }
            _ => {}
        }
        Ok(result?)
    }

    fn record(&self, lease: &Lease, beat: &Beat) -> kb_board::Result<Run> {
        let mut board = self.home.open_within(PATIENCE)?;
        if let Some(run) =
            board.write_one_unless_busy(|tx| lease::heartbeat(tx, lease, beat.clone()))?
        {
            return Ok(run);
        }
        let run = board.read(|tx| lease::foresee_heartbeat(tx, lease))?;
        self.home
            .leave_beat(lease, beat.clone(), run.heartbeat_at.unwrap_or_default())
            .map_err(|why| Error::Unavailable(format!("{why:#}")))?;
        // The batch may have ended just too soon to see it.
        _ = board.write_one_unless_busy(|_| Ok(()));
        Ok(run)
    }
}
