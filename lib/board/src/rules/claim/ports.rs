//! Ports for runs, so that the servers which workers start do not meet.

use crate::{Result, Run, Tx};
use std::collections::HashSet;

/// Below the range that Linux picks from by itself, up to 1,276 runs.
const FIRST: u32 = 20_000;
const EACH: usize = 10;

/// Gives each run, all of one host, the lowest ports that are free there.
pub fn give(tx: &Tx, runs: &mut [Run]) -> Result<()> {
    let Some(host) = runs.first().map(|run| &run.host).filter(|host| !host.is_empty()) else {
        return Ok(());
    };
    tx.lock(&format!("host {host}"))?;
    let held: HashSet<_> = tx.held_ports(host)?.into_iter().collect();
    let mut free = (FIRST..=65_520).step_by(EACH).filter(|port| !held.contains(port));
    for run in runs.iter_mut().filter(|run| !run.is_manual()) {
        run.port = free.next();
    }
    Ok(())
}
