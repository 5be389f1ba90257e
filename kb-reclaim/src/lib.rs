//! The reclaim stage, as a program.

use clap::Parser;
use kb_stages::program::{self, StageArgs};
use kb_stages::reclaim::reclaim;
use std::process::ExitCode;

/// Settle expired leases.
///
/// A lease whose worker is alive on this host is extended ("extended"). The rest
/// are taken back, and no failure is counted ("reclaimed").
#[derive(Parser)]
#[command(name = "kb-reclaim", version, after_help = program::EXAMPLE)]
pub struct Args {
    #[command(flatten)]
    stage: StageArgs,
}

pub fn main() -> ExitCode {
    kb_cli::run(|Args { stage }| {
        let (home, mut board) = stage.open_in_turn()?;
        program::report(stage.dry_run, |lines| reclaim(&home, &mut board, stage.dry_run, lines))
    })
}
