//! Starts `kb-forge` for each repository whose pass is due, and does not wait for it.
//!
//! The pass gets this host's lock as its stdin, so the lock is held from before it starts until it is gone.

use anyhow::{Context, Result};
use kb_board::Board;
use kb_board::rules::passes;
use kb_config::Config;
use kb_host::passes::repos_with_a_forge;
use kb_host::{Home, launch};

/// Says whether a pass is under way on this host.
pub fn start_due_passes(home: &Home, board: &mut Board, config: &Config) -> Result<bool> {
    let repos = board.read(|tx| repos_with_a_forge(tx, Some(config)))?;
    let mut is_busy = false;
    for repo in repos {
        let host = home.host_id()?;
        let (is_due, is_held) = board.read(|tx| {
            let state = tx.passes(&repo)?;
            let is_out =
                tx.host(&host)?.is_some_and(|me| me.draining) || (tx.is_shared && !repo.is_dir());
            let is_due = !is_out && passes::is_due(tx, &state, &host, config.forge_every(&repo));
            Ok((is_due, state.held_by.as_ref() == Some(&host)))
        })?;
        if !is_due && !is_held {
            continue;
        }
        let lock = home.forge_lock(&repo)?;
        if lock.try_lock().is_err() {
            is_busy = true;
        } else if is_due {
            let mut command = launch::in_background("kb-forge", home)?;
            command.arg("--due").arg(&repo).stdin(lock).spawn().context("cannot start kb-forge")?;
            is_busy = true;
        }
    }
    Ok(is_busy)
}

/// Makes a pass due for every repository that has a forge. Says whether there is any.
pub fn hasten(board: &mut Board, config: &Config) -> Result<bool> {
    let repos = board.read(|tx| repos_with_a_forge(tx, Some(config)))?;
    if !repos.is_empty() {
        board.write(|tx| repos.iter().try_for_each(|repo| passes::hasten(tx, repo)))?;
    }
    Ok(!repos.is_empty())
}
