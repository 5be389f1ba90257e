//! A board is not migrated while a run of an earlier release is live. That run's supervisor
//! could not use the board afterwards, and today's could not take its place.

use crate::store::{LiveRun, Tx};
use crate::time::{Span, Time};
use crate::{Error, Result, text};
use serde_json::Value;

impl LiveRun {
    /// The error that tells a user to wait for them, unless there are none.
    pub fn refuse_any(runs: &[Self]) -> Result<()> {
        if runs.is_empty() {
            return Ok(());
        }
        let name = |Self { run, task, place }: &Self| format!("run {run} of task {task} ({place})");
        Err(Error::Unavailable(format!(
            "it must be migrated, which waits for what an earlier release of kb is running: {}",
            text::listed(&Vec::from_iter(runs.iter().map(name)), 10)
        )))
    }
}

impl Tx<'_> {
    /// It reads only columns that every format has.
    pub(super) fn refuse_while_runs_live(&self) -> Result<()> {
        let mut live = self.site.live_older_runs()?;
        if self.is_shared {
            let sql = "SELECT runs.id, task, expires_at, limits, coalesce(name, host) FROM runs \
                       LEFT JOIN hosts ON hosts.id = host \
                       WHERE outcome IS NULL AND supervisor_pid IS NOT NULL AND host <> ?";
            let elsewhere = self.rows(sql, &[&self.site.id()?], |row| {
                let (expires_at, limits): (Time, Value) = (row.get(2)?, row.get(3)?);
                let grace: Span =
                    serde_json::from_value(limits["kill_grace"].clone()).unwrap_or(Span::secs(0));
                let place = format!("on the host {}", text::inert(&row.get::<String>(4)?));
                let run = LiveRun { run: row.get(0)?, task: row.get(1)?, place };
                Ok((self.now.wall < crate::Run::stopped_by(expires_at, grace)).then_some(run))
            })?;
            live.extend(elsewhere.into_iter().flatten());
        }
        LiveRun::refuse_any(&live)
    }
}
