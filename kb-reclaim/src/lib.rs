//! Looks at what stands behind each expired lease, and applies the board's
//! remedy for that.

use anyhow::Result;
use clap::Parser;
use kb_board::rules::reclaim::{self, Presence, Remedy};
use kb_board::{Board, Run};
use kb_cli::stage::{self, Lines, StageArgs};
use kb_host::{Home, launch};
use serde_json::json;
use std::process::ExitCode;

/// Settle expired leases.
///
/// A lease whose worker is alive on this host is extended ("extended"). The rest
/// are taken back, which counts as no failure ("reclaimed").
#[derive(Parser)]
#[command(name = "kb-reclaim", version, after_help = stage::EXAMPLE)]
pub struct Args {
    #[command(flatten)]
    stage: StageArgs,
}

pub fn main() -> ExitCode {
    kb_cli::run(|Args { stage }| {
        let (home, mut board) = stage.open_in_turn()?;
        stage::report(stage.dry_run, |lines| reclaim(&home, &mut board, stage.dry_run, lines))
    })
}

pub fn reclaim(home: &Home, board: &mut Board, dry_run: bool, lines: &mut Lines) -> Result<()> {
    for run in board.read(reclaim::expired)? {
        let presence = presence(home, &run)?;
        if !board.read(|tx| Ok(reclaim::is_due(&run, presence, tx)))? {
            continue;
        }
        let remedy = reclaim::remedy(&run, presence);
        let mut line = json!({"kind": "", "task": run.task, "run": run.id});
        line["kind"] = match remedy {
            Remedy::Extend => "extended",
            Remedy::TakeBack(_) => "reclaimed",
            Remedy::Settle => "reaped",
        }
        .into();
        if dry_run {
            lines.push(line);
        } else if remedy == Remedy::Settle {
            lines.extend(launch::adopt(home, &[run.id])?);
        } else {
            lines.extend(board.write(|tx| {
                let Some(run) = reclaim::apply(tx, &run, presence)? else { return Ok(None) };
                line["expires_at"] = json!(run.expires_at);
                Ok(Some(if run.is_open() {
                    line
                } else {
                    stage::closed("reclaimed", &run, tx.task(run.task)?.status)
                }))
            })?);
        }
    }
    Ok(())
}

fn presence(home: &Home, run: &Run) -> Result<Presence> {
    Ok(if !run.is_supervised() || !home.has(run, &home.host_id()?) {
        Presence::Elsewhere
    } else if home.wake_pipe(run.id).has_listener()
        || home.run_dir(run.id).has_processes(&run.lease())
    {
        Presence::Alive
    } else {
        Presence::Dead
    })
}
