//! Turns each claim into a supervised run.

mod agent;
mod check;
mod checkout;
mod environment;
mod landing;
mod planner;
mod profile;
mod sandbox;
mod spawner;
mod start;

pub use spawner::Spawner;

use crate::supervisors::Environment;
use crate::{Ended, Line, Watched};
use anyhow::Result;
use kb_board::rules::lease;
use kb_board::{Board, Lease, Run, RunId, TaskId};
use kb_cli::output;
use kb_host::Home;
use kb_host::linux::{self, ProcessId};
use std::fmt::Display;

/// A claim to start. The task is only for the line that answers it.
pub struct Order {
    pub task: Option<TaskId>,
    pub lease: Lease,
}

/// What a run has from the process that waits for it.
pub struct Call {
    pub caller: ProcessId,
    pub env: Option<Environment>,
}

/// An answer for each order. An error is one that was not the task's own fault.
pub fn spawn(home: &Home, board: &mut Board, orders: Vec<Order>) -> Vec<Result<Line>> {
    let answers = spawn_for(None, home, board, orders);
    answers.iter().flatten().for_each(warn_of_deadly_service);
    answers
}

/// Starts a run that no tick has claimed. However that goes, it comes to an end that says how.
pub fn spawn_one(home: &Home, board: &mut Board, run: &Run, call: Option<&Call>) -> Result<()> {
    let lease = run.lease();
    let order = Order { task: Some(run.task), lease: lease.clone() };
    if let Some(Err(why)) = spawn_for(call, home, board, vec![order]).pop()
        && !board.read(|tx| lease::run_of(tx, &lease))?.is_supervised()
    {
        start::give_up(board, &lease, &format!("{why:#}"))?;
    }
    Ok(())
}

fn spawn_for(
    call: Option<&Call>,
    home: &Home,
    board: &mut Board,
    orders: Vec<Order>,
) -> Vec<Result<Line>> {
    let mut spawner = Spawner::default();
    let mut answers = Vec::new();
    for order in orders {
        answers.extend(spawner.add(order, |pool, order| {
            start::start(home, board, &home.config()?, pool, order, call)
        }));
    }
    answers.extend(spawner.hear(0));
    answers.into_iter().map(|(_, answer)| answer).collect()
}

/// The line for a claim that was not started, and is left to lapse.
pub fn failed(task: Option<TaskId>, run: Option<RunId>, why: &impl Display) -> Line {
    Line::SpawnFailed(Ended { error: Some(why.to_string()), ..Ended::bare(task, run) })
}

impl Order {
    fn failed(&self, why: &impl Display) -> Line {
        failed(self.task, Some(self.lease.run), why)
    }
}

/// Once for each process, so that `kb run` does not fill the journal.
fn warn_of_deadly_service(line: &Line) {
    static ONCE: std::sync::Once = std::sync::Once::new();
    let Line::Spawned(Watched { processes: Some(processes), .. }) = line else { return };
    if processes.scope.is_some() {
        return;
    }
    ONCE.call_once(|| {
        if let Some(unit) = linux::systemd::deadly_service() {
            output::say(format_args!(
                "systemd will kill these workers when {unit} ends, as they got no scope of \
                 their own; give it KillMode=process, or use the units of `kb systemd`"
            ));
        }
    });
}
