//! Putting new runs on the board, each with its id, its attempt number and its ports.

use crate::{Result, Run, Tx};
use std::collections::HashSet;

/// Below the range that Linux picks from by itself, up to 1,276 runs.
const FIRST_PORT: u32 = 20_000;
const PORTS_EACH: usize = 10;

/// The runs are all of one host, and of a different task each.
pub fn insert(tx: &Tx, runs: &mut [Run]) -> Result<()> {
    let host = runs.first().map(|run| run.host.clone()).filter(|host| !host.is_empty());
    if let Some(host) = &host {
        tx.lock(&format!("host {host}"))?;
        tx.read_ahead(|| tx.held_ports(host));
    }
    tx.number_runs(runs)?;
    if let Some(host) = &host {
        give_ports(tx.held_ports(host)?.into_iter().collect(), runs);
    }
    runs.iter().try_for_each(|run| tx.insert_run(run))
}

/// The lowest that are free, so that the servers which workers start do not meet.
fn give_ports(held: HashSet<u32>, runs: &mut [Run]) {
    let mut free = (FIRST_PORT..=65_520).step_by(PORTS_EACH).filter(|port| !held.contains(port));
    for run in runs.iter_mut().filter(|run| !run.is_manual()) {
        run.port = free.next();
    }
}
