//! A worker's sign of life.
//!
//! The supervisor hears it before the board is even opened, so a board that is
//! down never makes a worker look silent. What the board cannot take is kept in
//! the run's files, and goes with the next heartbeat or with the run's close.

use anyhow::Result;
use clap::Parser;
use kb_board::rules::lease;
use kb_board::{Beat, Error, Progress, invalid};
use kb_cli::{BoardArgs, LeaseArgs, input, output};
use serde_json::json;
use std::io::Read;
use std::process::ExitCode;
use std::time::Duration;

/// Short, because the worker is waiting.
const PATIENCE: Duration = Duration::from_secs(3);

const EXAMPLE: &str = r#"Example:
  kb-heartbeat --note "parser done" --progress 12/50 --checkpoint '{"next": 13}'

Exit code 3 means that the lease is not yours: stop working.
Exit code 4 means that the board is busy: keep working."#;

/// Extend your lease, and record how far you have got.
#[derive(Parser)]
#[command(name = "kb-heartbeat", version, after_help = EXAMPLE)]
pub struct Args {
    /// What you are doing, or - for stdin; cut at 4 KiB
    #[arg(long, allow_hyphen_values = true, value_parser = input::lossy())]
    note: Option<String>,
    /// How much is done
    #[arg(long, value_name = "DONE/TOTAL")]
    progress: Option<Progress>,
    /// What a retry needs in order to carry on, or - for stdin
    #[arg(long, value_name = "JSON", allow_hyphen_values = true)]
    checkpoint: Option<String>,
    #[command(flatten)]
    lease: LeaseArgs,
    #[command(flatten)]
    board: BoardArgs,
}

pub fn main() -> ExitCode {
    kb_cli::run(|args: Args| {
        let lease = args.lease.lease()?;
        let lease = lease.ok_or_else(|| {
            invalid!(
                "no lease: call this inside a run, \
                 or give --lease or KB_LEASE from `kb-claim --manual`"
            )
        })?;
        let beat = Beat {
            note: args.note.map(note).transpose()?,
            progress: args.progress,
            checkpoint: input::json_or_stdin(args.checkpoint, "checkpoint")?,
        };
        let run = heartbeat(&args.board.home()?, &lease, beat)?;
        if output::is_in_run() {
            return Ok(());
        }
        output::json([
            json!({"kind": "heartbeat", "task": run.task, "run": run.id, "expires_at": run.expires_at}),
        ])
    })
}

/// No length and no stray byte in a note may fail a heartbeat.
fn note(given: String) -> Result<String> {
    if given != "-" {
        return Ok(given);
    }
    let mut start = Vec::new();
    std::io::stdin().take(2 * kb_board::bounds::NOTE as u64).read_to_end(&mut start)?;
    Ok(String::from_utf8_lossy(&start).trim_end().into())
}

pub fn heartbeat(
    home: &kb_host::Home,
    lease: &kb_board::Lease,
    beat: Beat,
) -> Result<kb_board::Run> {
    let mut beat = lease::checked_beat(beat)?;
    home.wake_pipe(lease.run).send_heartbeat(lease);
    let dir = home.run_dir(lease.run);
    let unsent = dir.unsent_beat();
    let earlier = unsent.read().filter(|_| dir.is_for(lease));
    if let Some(earlier) = earlier.clone() {
        // Brought up to date first, so that it can never undo this beat.
        beat = beat.over(earlier);
        _ = unsent.write(&beat);
    }
    let result = home
        .open_within(PATIENCE)
        .and_then(|mut board| board.write_one(|tx| lease::heartbeat(tx, lease, beat.clone())));
    match &result {
        Ok(_) if earlier.is_some() => _ = unsent.remove(),
        Err(
            Error::Unavailable(_) | Error::Unusable(_) | Error::Impossible(_) | Error::Invalid(_),
        ) if beat != Beat::default() && dir.is_for(lease) => {
            _ = unsent.write_synced(&beat);
        }
        _ => {}
    }
    Ok(result?)
}
