//! The two ways to become a run's supervisor: from its claim, or from the
//! ledger of one that was lost.

use crate::errands::Errands;
use crate::{Supervisor, agent};
use anyhow::{Context, Result};
use kb_board::rules::lease;
use kb_board::{Cause, Course, Error, Exit, RunId, Source, Step};
use kb_host::linux::{self, Handle, ProcessId, Signals};
use kb_host::plan::{self, Ledger, Plan};
use kb_host::{Home, private_dir};
use std::fs::File;
use std::time::Duration;

/// Within the time that `kb-spawn` waits for our report.
const START_PATIENCE: Duration = Duration::from_secs(4);

/// A run that is over by then is closed on the connection that started it, in one commit.
const SHORT_RUN: Duration = Duration::from_millis(25);

pub fn start(home: Home, run: RunId) -> Result<Option<Supervisor>> {
    let dir = home.run_dir(run);
    let taken = || Error::NotYours(format!("run {run} has already been started"));
    let lock = dir.lock()?.filter(|_| dir.ledger().is_none()).ok_or_else(taken)?;
    let plan = dir.plan().read().context("the run has no plan; kb-spawn writes it")?;
    // The ledger comes before the board, so that `kb-reap` can find us even if
    // we are stopped while holding the board's lock.
    let ledger = Ledger::new()?;
    dir.write_ledger(&ledger)?;
    let mut supervisor = Supervisor::new(home, plan, ledger, lock, Source::Supervisor)?;
    let Supervisor { home, plan, ledger, .. } = &supervisor;
    let mut board = home.open_within(START_PATIENCE)?;
    let start = lease::Start {
        supervisor_pid: ledger.supervisor.pid,
        needs_verify: plan.verify.is_some(),
        agent: plan.agent.as_ref().map(|agent| agent.agent),
        resumed: plan.agent.as_ref().is_some_and(|agent| agent.resumes.is_some()),
    };
    board.write_one(|tx| lease::start(tx, &plan.lease, start))?;
    supervisor.first_board = Some((board, linux::awake() + SHORT_RUN));
    Ok(Some(supervisor))
}

/// `None` if the run needs no new supervisor after all.
pub fn adopt(home: Home, run: RunId) -> Result<Option<Supervisor>> {
    let dir = home.run_dir(run);
    let mut rescued = None;
    if let Some(old) = dir.ledger() {
        if dir.lives_out_of_sight(&old) {
            return Ok(None);
        }
        if old.is_from_here() && old.supervisor.is_alive() {
            let Some(stopped) = old.supervisor.open().filter(|_| old.supervisor.is_stopped())
            else {
                return Ok(None);
            };
            // If its worker has ended, the status goes when the supervisor does.
            rescued = old.child.and_then(|child| child.open()).and_then(|child| child.exit());
            stopped.kill();
            stopped.ends_within(Duration::from_secs(2));
        }
    }
    private_dir(dir.path())?;
    let Some(lock) = dir.lock()? else { return Ok(None) };
    let plan = match dir.plan().read() {
        Some(plan) => plan,
        None => match home.open()?.read(|tx| tx.run(run))? {
            Some(run) => Plan::bare(&run),
            None => {
                home.wake_pipe(run).remove();
                return Ok(None);
            }
        },
    };
    let (ledger, child) = inherit(dir.ledger(), &plan, rescued)?;
    let mut supervisor = Supervisor::new(home, plan, ledger, lock, Source::Reap)?;
    supervisor.inherited = Some(child);
    supervisor.save();
    Ok(Some(supervisor))
}

/// Works out where the run stands now. The course that results has either an
/// exit or a handle that will give one.
fn inherit(
    old: Option<Ledger>,
    plan: &Plan,
    rescued: Option<Exit>,
) -> Result<(Ledger, Option<Handle>)> {
    let new = Ledger::new()?;
    let mut tree = plan::tree(&plan.lease, old.as_ref());
    let mut oldest = || tree.census().members.first().copied();
    let (mut ledger, if_none_found) = match old {
        Some(old) if old.is_from_here() => {
            (Ledger { supervisor: new.supervisor, ..old }, Cause::NeverStarted)
        }
        Some(old) => (
            Ledger { course: old.course, is_over: old.is_over, consumed: old.consumed, ..new },
            Cause::HostRestarted,
        ),
        // A power cut tore the ledger, or someone removed it.
        None => (Ledger { since: 0, ..new }, Cause::HostRestarted),
    };
    let course = ledger.course.get_or_insert(Course::at(Step::Worker));
    if course.exit.is_some() {
        return Ok((ledger, None));
    }
    // A supervisor can die between starting a process and noting its pid.
    ledger.child = ledger.child.or_else(&mut oldest);
    if ledger.child.is_none() && course.step != Step::Verify {
        course.halt.get_or_insert(if_none_found);
    }
    let child = ledger.child.and_then(ProcessId::open).filter(|_| rescued.is_none());
    if child.is_none() {
        course.exit = rescued.or(Some(Exit::Lost));
    }
    Ok((ledger, child))
}

impl Supervisor {
    fn new(home: Home, plan: Plan, ledger: Ledger, lock: File, source: Source) -> Result<Self> {
        linux::become_subreaper()?;
        Ok(Self {
            signals: Signals::take_over()?,
            bell: home.wake_pipe(plan.lease.run).listen()?,
            dir: home.run_dir(plan.lease.run),
            tree: plan::tree(&plan.lease, Some(&ledger)).below_this_process(),
            agent: agent::Listener::new(&plan, &home.run_dir(plan.lease.run)),
            inherited: None,
            first_board: None,
            group: None,
            refusal: None,
            drafted: 0,
            is_shared: home.run_dir(plan.lease.run).address().path().exists(),
            caller: plan.caller.and_then(ProcessId::open),
            has_heard_heartbeat: false,
            errands: Errands::default(),
            has_reported: false,
            has_named_unkillable: false,
            home,
            plan,
            ledger,
            lock,
            source,
        })
    }
}
