//! Makes the recurring tasks that are due, and promotes due tasks in bounded batches.
//! It takes no lock when there are none.

use crate::Line;
use anyhow::Result;
use kb_board::Board;
use kb_board::rules::{promote, schedule};

pub fn promote(board: &mut Board, dry_run: bool, lines: &mut Vec<Line>) -> Result<()> {
    let line = |task| Line::Promoted { task };
    if dry_run {
        lines.extend(board.read(|tx| tx.due(u32::MAX))?.iter().map(|task| line(task.id)));
        return Ok(());
    }
    let (has_schedule, mut has_task) = board.read(|tx| {
        tx.read_ahead(|| tx.due(1));
        Ok((!tx.due_schedules()?.is_empty(), !tx.due(1)?.is_empty()))
    })?;
    if has_schedule {
        lines.extend(board.write(schedule::recur)?.into_iter().map(line));
    }
    while has_task {
        lines.extend(board.write(promote::promote)?.into_iter().map(line));
        has_task = !board.read(|tx| tx.due(1))?.is_empty();
    }
    Ok(())
}
