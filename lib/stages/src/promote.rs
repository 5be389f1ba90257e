//! Promotes due tasks in bounded batches, and takes no lock when there are none.

use crate::Line;
use anyhow::Result;
use kb_board::Board;
use kb_board::rules::promote;

pub fn promote(board: &mut Board, dry_run: bool, lines: &mut Vec<Line>) -> Result<()> {
    let line = |task| Line::Promoted { task };
    if dry_run {
        lines.extend(board.read(|tx| tx.due(u32::MAX))?.iter().map(|task| line(task.id)));
        return Ok(());
    }
    while !board.read(|tx| tx.due(1))?.is_empty() {
        lines.extend(board.write(promote::promote)?.into_iter().map(line));
    }
    Ok(())
}
