//! Starts `kb gc --landed` from time to time if a profile has `gc_after`, and does not wait for it.
//!
//! Its output goes to `gc.log`. That file's lock keeps two of them apart, and its time says when the last began.

use anyhow::{Context, Result};
use kb_config::Config;
use kb_host::{Home, launch};
use std::fs::File;
use std::time::{Duration, SystemTime};

const LOG: &str = "gc.log";
const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(3600);

pub fn start_if_due(home: &Home, config: &Config) -> Result<()> {
    let profiles = config.profiles.values().chain([&config.defaults]);
    let Some(shortest) = profiles.filter_map(|profile| Some(profile.gc_after?.0)).min() else {
        return Ok(());
    };
    let log = File::options().append(true).create(true).open(home.path().join(LOG))?;
    let pause = shortest.clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
    let is_recent = log.metadata()?.modified()?.elapsed().is_ok_and(|age| age < pause);
    if is_recent || log.try_lock().is_err() {
        return Ok(());
    }
    log.set_len(0)?;
    log.set_modified(SystemTime::now())?;
    let mut command = launch::in_background("kb", home)?;
    command.args(["gc", "--landed", "--due"]).stdout(log.try_clone()?).stderr(log);
    command.spawn().map(drop).context("cannot start kb gc")
}

/// Waits for a clean-up that is under way.
pub fn await_end(home: &Home) -> Result<()> {
    let log = kb_host::if_exists(File::open(home.path().join(LOG)))?;
    Ok(log.map_or(Ok(()), |log| log.lock_shared())?)
}
