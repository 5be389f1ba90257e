//! The promote stage, as a program.

use clap::Parser;
use kb_stages::program::{self, StageArgs};
use kb_stages::promote::promote;
use std::process::ExitCode;

/// Move tasks from todo to ready once every parent is done and not_before has come.
#[derive(Parser)]
#[command(name = "kb-promote", version, after_help = program::EXAMPLE)]
pub struct Args {
    #[command(flatten)]
    stage: StageArgs,
}

pub fn main() -> ExitCode {
    kb_cli::run(|Args { stage }| {
        let (_, mut board) = stage.open_in_turn()?;
        program::report(stage.dry_run, |lines| promote(&mut board, stage.dry_run, lines))
    })
}
