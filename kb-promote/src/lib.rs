//! Promotes due tasks in bounded batches, and takes no lock when there are none.

use anyhow::Result;
use clap::Parser;
use kb_board::Board;
use kb_board::rules::promote;
use kb_cli::stage::{self, Lines, StageArgs};
use serde_json::json;
use std::process::ExitCode;

/// Move tasks from todo to ready once every parent is done and not_before has come.
#[derive(Parser)]
#[command(name = "kb-promote", version, after_help = stage::EXAMPLE)]
pub struct Args {
    #[command(flatten)]
    stage: StageArgs,
}

pub fn main() -> ExitCode {
    kb_cli::run(|Args { stage }| {
        let (_, mut board) = stage.open_in_turn()?;
        stage::report(stage.dry_run, |lines| promote(&mut board, stage.dry_run, lines))
    })
}

pub fn promote(board: &mut Board, dry_run: bool, lines: &mut Lines) -> Result<()> {
    let line = |task| json!({"kind": "promoted", "task": task});
    if dry_run {
        lines.extend(board.read(|tx| tx.due(u32::MAX))?.iter().map(|task| line(task.id)));
        return Ok(());
    }
    while !board.read(|tx| tx.due(1))?.is_empty() {
        lines.extend(board.write(promote::promote)?.into_iter().map(line));
    }
    Ok(())
}
