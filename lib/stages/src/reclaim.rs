//! Looks at what stands behind each expired lease, and applies the board's
//! remedy for that.

use crate::{Ended, Line, supervisors};
use anyhow::Result;
use kb_board::rules::reclaim::{self, Presence, Remedy};
use kb_board::{Board, Run, Tx};
use kb_host::Home;

pub fn reclaim(home: &Home, board: &mut Board, dry_run: bool, lines: &mut Vec<Line>) -> Result<()> {
    for run in board.read(reclaim::expired)? {
        let presence = presence(home, &run)?;
        if !board.read(|tx| Ok(reclaim::is_due(&run, presence, tx)))? {
            continue;
        }
        let remedy = reclaim::remedy(&run, presence);
        if dry_run {
            lines.push(foreseen(&run, remedy));
        } else if remedy == Remedy::Settle {
            lines.extend(supervisors::adopt(home, &[run.id])?);
        } else {
            lines.extend(board.write(|tx| apply(tx, &run, presence))?);
        }
    }
    Ok(())
}

fn foreseen(run: &Run, remedy: Remedy) -> Line {
    let ended = Ended::bare(Some(run.task), Some(run.id));
    match remedy {
        Remedy::Extend => Line::Extended { task: run.task, run: run.id, expires_at: None },
        Remedy::TakeBack(_) => Line::Reclaimed(ended),
        Remedy::Settle => Line::Reaped(ended),
    }
}

fn apply(tx: &Tx, seen: &Run, presence: Presence) -> kb_board::Result<Option<Line>> {
    let Some(run) = reclaim::apply(tx, seen, presence)? else { return Ok(None) };
    Ok(Some(if run.is_open() {
        Line::Extended { task: run.task, run: run.id, expires_at: Some(run.expires_at) }
    } else {
        Line::Reclaimed(Ended::of(&run, tx.task(run.task)?.status))
    }))
}

fn presence(home: &Home, run: &Run) -> Result<Presence> {
    Ok(if !run.is_supervised() || !home.has(run, &home.host_id()?)? {
        Presence::Elsewhere
    } else if home.wake_pipe(run.id).has_listener()
        || home.run_dir(run.id).has_processes(&run.lease())
    {
        Presence::Alive
    } else {
        Presence::Dead
    })
}
