//! The reap stage, as a program.

use clap::Parser;
use kb_stages::program::{self, StageArgs};
use kb_stages::reap::Reaper;
use std::process::ExitCode;

/// Settle this host's runs whose supervisor is gone or stuck.
///
/// A worker that is still alive is put under a new supervisor ("adopted"). A run
/// with nothing left alive is salvaged and closed ("reaped").
#[derive(Parser)]
#[command(name = "kb-reap", version, after_help = program::EXAMPLE)]
pub struct Args {
    #[command(flatten)]
    stage: StageArgs,
}

pub fn main() -> ExitCode {
    kb_cli::run(|Args { stage }| {
        let home = stage.board.home()?;
        program::report(stage.dry_run, |lines| {
            Reaper::new(&home, stage.dry_run).reap(lines, || home.open()).map(drop)
        })
    })
}
