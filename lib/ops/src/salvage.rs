//! What a run has produced: from the board for a run that closed with salvage,
//! and otherwise from its files.

use crate::Client;
use anyhow::Result;
use kb_board::rules::lease;
use kb_board::{Board, Run, RunId, Salvage, Source, Task, TaskRef};

/// Of the run with this id, or else of the task's latest. That of a live run is saved too.
/// The task has no body.
pub fn salvage(
    client: &Client,
    board: &mut Board,
    name: &TaskRef,
    run: Option<RunId>,
) -> Result<(Task, Run, Salvage)> {
    let home = &client.home;
    let (task, run, stored) = board.read(|tx| {
        let task = tx.outline(client.look_up_id(tx, name)?)?;
        let run = tx.chosen_run(task.id, run)?;
        let stored = tx.salvage(run.id)?;
        Ok((task, run, stored))
    })?;
    // Of a live run on another host, there is only its supervisor's latest draft.
    let is_elsewhere = run.is_supervised() && !home.has(&run, &home.host_id()?)?;
    if let Some(salvage) = stored
        && (!run.is_open() || is_elsewhere)
    {
        return Ok((task, run, salvage));
    }
    let so_far = home.run_dir(run.id).salvage(Source::Request);
    if !run.is_open() || is_elsewhere {
        let salvage = so_far.stamped(&run, kb_host::linux::now().wall);
        return Ok((task, run, salvage));
    }
    // The run is read again, since it may have closed meanwhile.
    let salvage =
        board.write(|tx| lease::save_draft(tx, &lease::run_of(tx, &run.lease())?, so_far))?;
    Ok((task, run, salvage))
}
