//! From one claim to a run directory and a supervisor.
//!
//! Making the directory succeeds once for each run, so a claim that arrives
//! twice starts one worker. Until the supervisor records the start, nothing has
//! run, and the claim simply lapses if this process is killed.

use super::{Call, Order, landing, planner, sandbox};
use crate::supervisors::{self, Launched, Pool};
use crate::{Ended, Line};
use anyhow::Result;
use kb_board::rules::{close, lease};
use kb_board::{Board, Ending, Error, Exit, Lease, Place, Salvage, Source, invalid};
use kb_config::Config;
use kb_host::launch::Job;
use kb_host::{Home, plan::Plan};
use kb_prompts::facts::Facts;

pub(super) enum Started {
    Launched(Launched),
    Answered(Line),
}

pub(super) fn start(
    home: &Home,
    board: &mut Board,
    config: &Config,
    pool: &mut Pool,
    order: &Order,
    call: Option<&Call>,
) -> Result<Started> {
    let lease = &order.lease;
    let repeated = || {
        Started::Answered(order.failed(&format_args!("run {} has already been started", lease.run)))
    };
    let facts = board.read(|tx| match lease::run_of(tx, lease)? {
        run if run.is_manual() => {
            Err(invalid!("run {} is a manual claim, which has no worker to start", run.id))
        }
        run if run.started_at.is_some() => Ok(None),
        run => Facts::read(tx, lease::still_open(run)?).map(Some),
    })?;
    let Some(facts) = facts else { return Ok(repeated()) };
    home.await_deletion(facts.task.id)?;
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
        Some(batch) => landing::plan(home, board, config, &facts, batch),
        None => planner::plan(home, config, &facts, facts.fetch(home, board)?),
    };
    match plan.and_then(|plan| sandbox::confine(home, config, &facts, plan)) {
        Ok(plan) => {
            dir.write_plan(&Plan { caller: call.map(|call| call.caller), ..plan })?;
            Ok(Started::Launched(match call.and_then(|call| call.env.as_ref()) {
                Some(env) => supervisors::launch(home, Job::Start, lease.run, Some(env))?,
                None => pool.start(home, lease.run)?,
            }))
        }
        // A fault of the task's own counts against it. Any other lets the claim lapse.
        Err(error) => match error.downcast_ref() {
            Some(Error::Invalid(why)) => Ok(Started::Answered(give_up(board, lease, why)?)),
            _ => Err(error),
        },
    }
}

pub(super) fn give_up(board: &mut Board, lease: &Lease, why: &str) -> Result<Line> {
    let mut ending = Ending::bare(None, Salvage::by(Source::Spawn));
    ending.course.exit = Some(Exit::NotStarted(why.into()));
    let closed = board.write(|tx| close::close(tx, lease, ending))?;
    Ok(Line::SpawnFailed(Ended::of(&closed.run, closed.task.status)))
}
