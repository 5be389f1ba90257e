//! Turns each claim into a run directory and a supervisor.
//!
//! Making the directory succeeds once for each run, so a claim that arrives
//! twice starts one worker. Until the supervisor records the start, nothing has
//! run, and the claim simply lapses if this process is killed.

mod agent;
mod checkout;
mod environment;
mod landing;
mod planner;
pub(crate) mod sandbox;

use crate::supervisors::{self, AT_ONCE, Environment, Launched, REPORT_PATIENCE, Report};
use crate::{Ended, Line, Watched};
use anyhow::Result;
use kb_board::rules::{close, lease};
use kb_board::time::Awake;
use kb_board::{
    Board, Ending, Error, Exit, Lease, Place, Run, RunId, Salvage, Source, TaskId, invalid,
};
use kb_cli::{Quiet, output};
use kb_host::launch::Job;
use kb_host::linux::{self, ProcessId};
use kb_host::{Home, plan::Plan};
use kb_prompts::facts::Facts;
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

enum Started {
    Launched(Launched),
    Answered(Line),
}

/// An answer for each order. An error is one that was not the task's own fault.
pub fn spawn(home: &Home, board: &mut Board, orders: &[Order]) -> Vec<Result<Line>> {
    let mut answers = Vec::new();
    for orders in orders.chunks(AT_ONCE) {
        let started: Vec<_> = orders.iter().map(|order| start(home, board, order, None)).collect();
        let deadline = linux::awake() + REPORT_PATIENCE;
        for (order, started) in orders.iter().zip(started) {
            answers.push(started.and_then(|started| answer(order, started, deadline)));
        }
    }
    if answers.iter().flatten().any(has_no_scope) {
        warn_of_deadly_service();
    }
    answers
}

/// As [`spawn`], for the lines of the claim stage. Returns the first error.
pub fn spawn_claimed(
    home: &Home,
    board: &mut Board,
    claims: Vec<Line>,
    lines: &mut Vec<Line>,
) -> Result<()> {
    let order = |line| match line {
        Line::Claimed { task, claim: Some(claim) } => {
            Some(Order { task: Some(task), lease: claim.lease })
        }
        _ => None,
    };
    let orders: Vec<_> = claims.into_iter().filter_map(order).collect();
    let mut result = Ok(());
    for (order, answer) in orders.iter().zip(spawn(home, board, &orders)) {
        match answer {
            Ok(line) => lines.push(line),
            Err(error) => {
                lines.push(order.failed(&error));
                result = result.and(Err(error));
            }
        }
    }
    result
}

/// Starts a run that no tick has claimed. However that goes, it comes to an end that says how.
pub fn spawn_one(home: &Home, board: &mut Board, run: &Run, call: Option<&Call>) -> Result<()> {
    let order = Order { task: Some(run.task), lease: run.lease() };
    let deadline = linux::awake() + REPORT_PATIENCE;
    let started = start(home, board, &order, call);
    if let Err(why) = started.and_then(|started| answer(&order, started, deadline))
        && !board.read(|tx| lease::run_of(tx, &order.lease))?.is_supervised()
    {
        give_up(board, &order.lease, &format!("{why:#}"))?;
    }
    Ok(())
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

fn has_no_scope(line: &Line) -> bool {
    matches!(line, Line::Spawned(Watched { processes: Some(processes), .. }) if processes.scope.is_none())
}

/// Once for each process, so that `kb run` does not fill the journal.
fn warn_of_deadly_service() {
    static ONCE: std::sync::Once = std::sync::Once::new();
    ONCE.call_once(|| {
        if let Some(unit) = linux::systemd::deadly_service() {
            output::say(format_args!(
                "systemd will kill these workers when {unit} ends, as they got no scope of \
                 their own; give it KillMode=process, or use the units of `kb systemd`"
            ));
        }
    });
}

fn start(home: &Home, board: &mut Board, order: &Order, call: Option<&Call>) -> Result<Started> {
    let lease = &order.lease;
    let repeated = || {
        Started::Answered(order.failed(&format_args!("run {} has already been started", lease.run)))
    };
    let facts = board.read(|tx| match lease::run_of(tx, lease)? {
        run if run.is_manual() => {
            Err(invalid!("run {} is a manual claim, which has no worker to start", run.id))
        }
        run if run.started_at.is_some() => Ok(None),
        _ => Facts::read(tx, lease::held(tx, lease)?).map(Some),
    })?;
    let Some(facts) = facts else { return Ok(repeated()) };
    home.await_deletion(facts.task.id)?;
    let config = home.config()?;
    let dir = home.run_dir(lease.run);
    if !dir
        .make_way_for(lease)
        .and_then(|()| dir.create())
        .map_err(|why| Error::Unavailable(format!("cannot make {}: {why}", dir.path().display())))?
    {
        return Ok(repeated());
    }
    if let Place::Postgres(address) = home.place()? {
        dir.address().write(&address)?;
    }
    let plan = match &facts.run.batch {
        Some(batch) => landing::plan(home, board, &config, &facts, batch),
        None => planner::plan(home, &config, &facts, facts.fetch(home, board)?),
    };
    match plan.and_then(|plan| sandbox::confine(home, &config, &facts, plan)) {
        Ok(plan) => {
            dir.write_plan(&Plan { caller: call.map(|call| call.caller), ..plan })?;
            let env = call.and_then(|call| call.env.as_ref());
            Ok(Started::Launched(supervisors::launch(home, Job::Start, lease.run, env)?))
        }
        // A fault of the task's own counts against it. Any other lets the claim lapse.
        Err(error) => match error.downcast_ref() {
            Some(Error::Invalid(why)) => Ok(Started::Answered(give_up(board, lease, why)?)),
            _ => Err(error),
        },
    }
}

fn give_up(board: &mut Board, lease: &Lease, why: &str) -> Result<Line> {
    let mut ending = Ending::bare(None, Salvage::by(Source::Spawn));
    ending.course.exit = Some(Exit::NotStarted(why.into()));
    let closed = board.write(|tx| close::close(tx, lease, ending))?;
    Ok(Line::SpawnFailed(Ended::of(&closed.run, closed.task.status)))
}

fn answer(order: &Order, started: Started, deadline: Awake) -> Result<Line> {
    let report = match started {
        Started::Answered(line) => return Ok(line),
        Started::Launched(supervisor) => supervisor.report(deadline),
    };
    match report {
        Report::Line(Line::Error { error, code, .. }) => {
            output::say(&error);
            Err(anyhow::Error::new(Quiet(code)).context(error))
        }
        Report::Line(line) => Ok(line),
        Report::Late => Ok(Line::Spawned(Watched::bare(order.task, Some(order.lease.run)))),
        Report::Silent => {
            Ok(order.failed(&"its supervisor died at once; the next kb-reap settles the run"))
        }
    }
}
