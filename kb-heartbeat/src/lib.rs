//! A heartbeat, as a program.

use anyhow::Result;
use clap::Parser;
use kb_board::{Actor, Beat, Progress, invalid};
use kb_cli::{BoardArgs, LeaseArgs, input, output};
use kb_ops::Client;
use kb_stages::Line;
use std::io::Read;
use std::process::ExitCode;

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
        let client = Client { home: args.board.home()?, actor: Actor::run(lease) };
        let run = client.heartbeat(beat)?;
        let comments = client.news_for(&run);
        if !comments.is_empty() {
            output::say(kb_prompts::news::tell(&comments).trim_end());
        }
        if output::is_in_run() {
            return Ok(());
        }
        output::json([Line::Heartbeat { task: run.task, run: run.id, expires_at: run.expires_at }])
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
