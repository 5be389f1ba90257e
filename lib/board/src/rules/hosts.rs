//! Which hosts are there, and which take work.

use super::access::{Action, authorize};
use crate::store::Subject;
use crate::time::Time;
use crate::*;
use serde_json::json;
use std::time::Duration;

/// How stale a host's last tick may be on the board, so that most idle ticks write nothing.
const NOTED_EVERY: Duration = Duration::from_secs(30);
/// A host on a one-minute timer has then missed two ticks.
const GONE_AFTER: Duration = Duration::from_secs(3 * 60);

impl Host {
    pub fn is_ticking(&self, now: Time) -> bool {
        self.ticked_at.is_some_and(|time| now.since(time) < GONE_AFTER)
    }
}

/// Whether a shared board's record of `me` is out of date.
pub fn is_due(tx: &Tx, me: &Host) -> Result<bool> {
    let is_fresh = |known: Host| {
        known.max_running == me.max_running
            && known.ticked_at.is_some_and(|time| tx.now.wall.since(time) < NOTED_EVERY)
    };
    Ok(tx.is_shared && !tx.host(&me.id)?.is_some_and(is_fresh))
}

pub fn note_tick(tx: &Tx, me: &Host) -> Result<()> {
    let Host { draining, low_disk, .. } = tx.host(&me.id)?.unwrap_or_default();
    tx.save_host(&Host { draining, low_disk, ticked_at: Some(tx.now.wall), ..me.clone() })
}

/// All hosts, with `me` among them even if it has never ticked.
pub fn all(tx: &Tx, me: &Host) -> Result<Vec<Host>> {
    let mut hosts = tx.hosts()?;
    match hosts.iter_mut().find(|host| host.id == me.id) {
        Some(known) => (known.name, known.max_running) = (me.name.clone(), me.max_running),
        None => hosts.push(me.clone()),
    }
    Ok(hosts)
}

/// `name` is a host's name or the start of its id; with none, `me`.
pub fn drain(tx: &Tx, me: &Host, name: Option<&str>, draining: bool, by: &Actor) -> Result<Host> {
    authorize(tx, by, Action::Drain, None)?;
    let name = name.unwrap_or(&me.id);
    let mut found = all(tx, me)?;
    found.retain(|host| host.name == name || host.id.starts_with(name));
    let [host] = &found[..] else {
        return Err(invalid!(
            "{name:?} names {} hosts; `kb hosts` lists their names and ids",
            found.len()
        ));
    };
    let changed = Host { draining, ..host.clone() };
    if changed != *host {
        tx.save_host(&changed)?;
        let kind = if draining { EventKind::Drained } else { EventKind::Undrained };
        tx.emit(Subject::default(), kind, json!({"host": host.id, "name": host.name}))?;
    }
    Ok(changed)
}
