//! Leases ready tasks, for `kb-spawn` or for whoever works by hand.

use crate::{Claim, Line};
use anyhow::Result;
use kb_board::rules::disk;
use kb_board::rules::skip::Skip;
use kb_board::rules::{claim::Claimer, hosts};
use kb_board::time::{Awake, Window};
use kb_board::{Board, Host, Run, Task, TaskId, TaskRef};
use kb_host::linux;
use std::time::Duration;

/// Claiming for a loop. While each call finds work, the next is likely to, and needs no look first.
#[derive(Default)]
pub struct Streak {
    /// The look also finds landings, so it is not put off beyond this.
    next_look: Option<Awake>,
}

impl Streak {
    const LOOK_EVERY: Duration = Duration::from_millis(100);

    /// As [`claim`], but the claims may not be on disk until their runs start.
    pub fn claim(
        &mut self,
        board: &mut Board,
        claimer: Claimer,
        me: &Host,
        most: usize,
    ) -> Result<Vec<Line>> {
        if let Some(next_look) = self.next_look.take()
            && linux::awake() < next_look
        {
            let claims = board.claim_unsynced(|tx| claimer.claim(tx, most))?;
            if !claims.is_empty() {
                self.next_look = Some(next_look);
                return Ok(claims.into_iter().map(claimed).collect());
            }
        }
        let claims = claim(board, claimer, me, most)?;
        if !claims.is_empty() {
            self.next_look = Some(linux::awake() + Self::LOOK_EVERY);
        }
        Ok(claims)
    }
}

/// Looks before it locks, so that an idle tick writes nothing and waits for nobody.
pub fn claim(board: &mut Board, claimer: Claimer, me: &Host, most: usize) -> Result<Vec<Line>> {
    let (is_due, has_task, landings, disk_news) = board.read(|tx| {
        tx.read_ahead(|| (tx.host(&me.id), tx.landing_tasks()));
        let (has_task, room_wanted) = claimer.glance(tx)?;
        let disk_news = disk::has_news(tx, me, room_wanted)?.then_some(room_wanted);
        Ok((hosts::is_due(tx, me)?, has_task, claimer.choose_landings(tx)?, disk_news))
    })?;
    if let Some(room_wanted) = disk_news {
        // On a disk that is quite full this fails, and a later tick tells.
        _ = board.write(|tx| disk::note(tx, me, room_wanted));
    }
    if is_due {
        board.write_one_unsynced(|tx| hosts::note_tick(tx, me))?;
    }
    let mut claims = Vec::new();
    if !landings.is_empty() {
        claims = board.write(|tx| claimer.claim_landings(tx, most))?;
    }
    if has_task && claims.len() < most {
        match board.claim(|tx| claimer.claim(tx, most - claims.len())) {
            Ok(more) => claims.extend(more),
            // The claims that are made must still be spawned. The next tick meets the error again.
            Err(_) if !claims.is_empty() => {}
            Err(error) => return Err(error.into()),
        }
    }
    Ok(claims.into_iter().map(claimed).collect())
}

/// What [`claim`] would take.
pub fn foresee(board: &mut Board, claimer: Claimer, most: usize) -> Result<Vec<Line>> {
    let (landings, chosen) =
        board.read(|tx| Ok((claimer.choose_landings(tx)?, claimer.choose(tx, most)?)))?;
    let tasks =
        landings.iter().map(|batch| batch.tasks[0].task).chain(chosen.iter().map(|task| task.id));
    Ok(tasks.take(most).map(foreseen).collect())
}

/// As [`foresee`], with a line for each ready task that would be skipped.
pub fn explain(board: &mut Board, claimer: Claimer) -> Result<Vec<Line>> {
    let line = |(task, skip)| match skip {
        None => foreseen(task),
        Some(Skip { reason, detail, until, .. }) => Line::Skipped { task, reason, detail, until },
    };
    let (landings, ready) =
        board.read(|tx| Ok((claimer.choose_landings(tx)?, claimer.explain(tx)?)))?;
    let landings = landings.iter().map(|batch| foreseen(batch.tasks[0].task));
    Ok(landings.chain(ready.into_iter().map(line)).collect())
}

pub fn claim_manual(
    board: &mut Board,
    claimer: Claimer,
    name: Option<&TaskRef>,
    ttl: Option<Window>,
) -> Result<Option<Line>> {
    Ok(board.write(|tx| claimer.claim_manual(tx, name, ttl))?.map(claimed))
}

pub fn foresee_manual(
    board: &mut Board,
    claimer: Claimer,
    name: Option<&TaskRef>,
) -> Result<Option<Line>> {
    Ok(board.read(|tx| claimer.choose_manual(tx, name))?.map(|task| foreseen(task.id)))
}

fn claimed((task, run): (Task, Run)) -> Line {
    let claim = Claim {
        run: run.id,
        lease: run.lease(),
        title: task.title,
        profile: run.profile,
        attempt: run.attempt.0,
        expires_at: run.expires_at,
    };
    Line::Claimed { task: task.id, claim: Some(claim) }
}

fn foreseen(task: TaskId) -> Line {
    Line::Claimed { task, claim: None }
}
