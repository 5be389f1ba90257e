//! Taking turns to renew a login, for an agent that holds no lock while it does.
//!
//! Such an agent reads its login just before it asks for a new one. If two ask at once, the second shows
//! a token that is spent. So its connection fails instead; it then tries again, and reads the new login.

use crate::job::Job;
use anyhow::{Result, ensure};
use kb_board::{HostPattern, Network};
use std::fs::File;
use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};

/// How long before it connects an agent may have read its login.
const SINCE_READING: Duration = Duration::from_secs(2);
/// A renewal that has failed, or is no renewal, keeps the others waiting no longer than this.
const LONGEST_TURN: Duration = Duration::from_secs(10);

pub struct Renewals {
    host: Network,
    login: PathBuf,
}

impl Renewals {
    pub fn of(job: &Job) -> Option<Self> {
        let host = job.needs().login?.renewed_at?.parse().ok()?;
        Some(Self { host: Network::Only(vec![host]), login: job.login_file()? })
    }

    /// Returns once `target` may be connected to. The turn lasts until the login has been replaced.
    pub fn await_turn(&self, target: &HostPattern) -> Result<()> {
        if !self.host.allows(target) {
            return Ok(());
        }
        let asked = SystemTime::now();
        let turn = File::open(self.login.with_file_name(""))?;
        turn.lock()?;
        let login = self.login.clone();
        let saved_at = move || login.metadata().and_then(|found| found.modified()).ok();
        let before = saved_at();
        let is_fresh = |saved| (asked - SINCE_READING..=SystemTime::now()).contains(&saved);
        ensure!(!before.is_some_and(is_fresh), "the login has just been renewed; try again");
        std::thread::Builder::new().spawn(move || {
            let began = Instant::now();
            while saved_at() == before && began.elapsed() < LONGEST_TURN {
                std::thread::sleep(Duration::from_millis(20));
            }
            drop(turn);
        })?;
        Ok(())
    }
}
