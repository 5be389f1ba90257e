//! The two ways to become a run's supervisor: from its claim, or from the
//! ledger of one that was lost.

use crate::machine::{Event, FirstProcess};
use anyhow::{Context, Result, bail};
use kb_board::{Error, Exit, RunId, Step};
use kb_host::ledger::{self, Ledger, Phase, State};
use kb_host::linux::{Handle, ProcessId};
use kb_host::plan::Plan;
use kb_host::{Home, RunDir, private_dir};
use std::fs::File;
use std::time::Duration;

/// What a supervisor begins with.
pub struct Entry {
    pub lock: File,
    pub plan: Plan,
    pub ledger: Ledger,
    pub first_event: Event,
    /// The step's first process, if another supervisor started it and it is still there.
    pub inherited: Option<Handle>,
}

pub fn start(home: &Home, run: RunId) -> Result<Entry> {
    let dir = home.run_dir(run);
    let taken = || Error::NotYours(format!("run {run} has already been started"));
    let lock = dir.lock()?.ok_or_else(taken)?;
    if dir.ledger()?.is_some() {
        return Err(taken().into());
    }
    // An earlier release's `kb run` may have started us. It stops once the board is migrated.
    let plan = dir.plan().inspect_err(|_| drop(home.open()))?;
    let plan = plan.context("the run has no plan; kb-spawn writes it")?;
    // The ledger comes before the board, so that `kb-reap` can find us even if
    // we are stopped while holding the board's lock.
    let ledger = Ledger::new()?;
    dir.write_ledger(&ledger)?;
    Ok(Entry { lock, plan, ledger, first_event: Event::Spawned, inherited: None })
}

/// `None` if the run needs no new supervisor after all.
pub fn adopt(home: &Home, run: RunId) -> Result<Option<Entry>> {
    let dir = home.run_dir(run);
    // A ledger may be half written until we have the lock, so an error counts only after that.
    let rescued = match dir.ledger() {
        Ok(Some(old)) if dir.lives_out_of_sight(&old) => return Ok(None),
        Ok(Some(old)) if old.is_stuck() => replace(&old),
        _ => None,
    };
    private_dir(dir.path())?;
    let Some(lock) = dir.lock()? else { return Ok(None) };
    let old = dir.ledger()?;
    let has_host_restarted = !old.as_ref().is_some_and(Ledger::is_from_here);
    let mut ledger = inherit(old)?;
    let Some(plan) = plan_of(home, &dir, run, &ledger)? else {
        home.wake_pipe(run).remove();
        return Ok(None);
    };
    ledger.state.step = step_to_take_over(&plan, &ledger.state)?;
    let (first_process, inherited) = find_first_process(&dir, &plan, &ledger, rescued)?;
    let first_event = Event::Adopted { first_process, has_host_restarted };
    Ok(Some(Entry { lock, plan, ledger, first_event, inherited }))
}

/// A step's first process, as it was just before its supervisor was killed.
struct Rescued {
    child: Handle,
    exit: Option<Exit>,
}

/// Kills a supervisor that cannot do its job. If its child has ended, the exit
/// status would go with it, so that is read first.
fn replace(old: &Ledger) -> Option<Rescued> {
    let supervisor = old.supervisor.open().ok()??;
    let child = old.state.child.and_then(|child| child.open().ok()?);
    let rescued = child.map(|child| Rescued { exit: child.exit(), child });
    supervisor.kill();
    supervisor.ends_within(Duration::from_secs(2));
    rescued
}

/// The old ledger under this supervisor, less what a restart has made meaningless.
fn inherit(old: Option<Ledger>) -> Result<Ledger> {
    let new = Ledger::new()?;
    Ok(match old {
        Some(old) if old.is_from_here() => Ledger { supervisor: new.supervisor, ..old },
        Some(mut old) => {
            old.state.child = None;
            Ledger { consumed: old.consumed, state: old.state, since: 0, ..new }
        }
        // A power cut tore the ledger, or someone removed it.
        None => Ledger { since: 0, ..new },
    })
}

/// `None` if neither the run's files nor the board know of the run.
fn plan_of(home: &Home, dir: &RunDir, run: RunId, ledger: &Ledger) -> Result<Option<Plan>> {
    if let Some(plan) = dir.plan()? {
        return Ok(Some(plan));
    }
    Ok(home.open()?.read(|tx| tx.run(run))?.map(|run| Plan::lost(&run, ledger.state.step)))
}

/// Until a step has started, a ledger names the worker's. A landing has no such step, so its first stands in.
fn step_to_take_over(plan: &Plan, state: &State) -> Result<Step> {
    let step = state.step;
    match plan.steps.first() {
        _ if plan.has(step) => Ok(step),
        Some(first) if state.phase == Phase::Registering => Ok(first.name),
        _ => bail!("the run's ledger is at {step}, which its plan lacks"),
    }
}

fn find_first_process(
    dir: &RunDir,
    plan: &Plan,
    ledger: &Ledger,
    rescued: Option<Rescued>,
) -> Result<(FirstProcess, Option<Handle>)> {
    if let Some(exit) = &ledger.state.exit {
        return Ok((FirstProcess::Ended(exit.clone()), None));
    }
    let Some(child) = ledger.state.child else { return find_unnoted_process(dir, plan, ledger) };
    let handle = match rescued.filter(|rescued| rescued.child.id() == child) {
        Some(Rescued { exit: Some(exit), .. }) => return Ok((FirstProcess::Ended(exit), None)),
        Some(Rescued { child, exit: None }) => Some(child),
        None => child.open()?,
    };
    Ok(state_of(child, handle))
}

/// A supervisor can die between starting a process and noting its pid. That process may have ended
/// since and left a daemon behind, which must not be taken for it.
fn find_unnoted_process(
    dir: &RunDir,
    plan: &Plan,
    ledger: &Ledger,
) -> Result<(FirstProcess, Option<Handle>)> {
    let members = ledger::tree(&plan.lease, Some(ledger)).census().members;
    let Some(oldest) = members.first() else { return Ok((FirstProcess::Unknown, None)) };
    let written = dir.pid_file().and_then(std::io::read_to_string).unwrap_or_default();
    let pid = written.trim().parse().unwrap_or(oldest.pid);
    match members.into_iter().find(|member| member.pid == pid) {
        Some(child) => Ok(state_of(child, child.open()?)),
        None => Ok((FirstProcess::Ended(Exit::Lost), None)),
    }
}

fn state_of(child: ProcessId, handle: Option<Handle>) -> (FirstProcess, Option<Handle>) {
    match handle {
        Some(handle) => (FirstProcess::Alive(child), Some(handle)),
        None => (FirstProcess::Ended(Exit::Lost), None),
    }
}
