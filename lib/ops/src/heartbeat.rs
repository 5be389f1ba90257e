//! A worker's sign of life.
//!
//! The supervisor hears it before the board is even opened, so a board that is
//! down never makes a worker look silent. What the board cannot take is kept in
//! a file, which the next write to the board records.

use crate::Client;
use anyhow::Result;
use kb_board::rules::lease;
use kb_board::{Beat, Error, Lease, Run, Said, invalid};
use kb_host::linux;
use std::time::Duration;

/// Short, because the worker is waiting.
pub(crate) const PATIENCE: Duration = Duration::from_secs(3);

impl Client {
    pub fn heartbeat(&self, mut beat: Beat) -> Result<Run> {
        self.mask(&mut beat.note);
        let lease = self
            .actor
            .lease()
            .ok_or_else(|| invalid!("you hold no task, so there is nothing to report on"))?;
        let beat = lease::checked_beat(beat)?;
        self.home.wake_pipe(lease.run).send_heartbeat(lease);
        let result = self.record(lease, &beat);
        let is_unheard = result.as_ref().is_err_and(|error| !error.is_about_request());
        if is_unheard && beat != Beat::default() && self.home.run_dir(lease.run).is_for(lease)? {
            _ = self.home.keep_unsent(lease, linux::now().wall, Said::Heartbeat(beat));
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
            .keep_unsent(lease, linux::now().wall, Said::Heartbeat(beat.clone()))
            .map_err(|why| Error::Unavailable(format!("{why:#}")))?;
        // The batch may have ended just too soon to see it.
        _ = board.write_one_unless_busy(|_| Ok(()));
        Ok(run)
    }
}
