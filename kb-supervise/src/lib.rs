//! One small process for each run, with no daemon above it.
//!
//! 1. It holds the run's lock for as long as it lives, so a run has one.
//! 2. It writes the ledger before each act, so another can take over at any point.
//! 3. It starts nothing until the board has the start on disk.
//! 4. It closes the run only when no process of the run is left.
//! 5. No error from the board stops a worker, but for "this lease is gone",
//!    and being cut off from a shared board for so long that it may be.

mod agent;
mod chores;
mod diagnostic;
mod enter;
mod errands;
mod family;
mod finish;
mod hold;
pub mod machine;
mod scope;
mod steps;
mod watch;

use anyhow::Result;
use clap::Parser;
use kb_board::{Cause, Course, RunId, Source, Step};
use kb_host::launch::Job;
use kb_host::linux::{Group, Handle, Signals, Tree};
use kb_host::plan::{Ledger, Plan};
use kb_host::wake::Listener;
use kb_host::{Home, RunDir};
use kb_stages::{Line, Processes, Watched};
use std::{fs::File, process::ExitCode};

/// Watch over one run. kb-spawn and kb-reap start this; you need not.
#[derive(Parser)]
#[command(
    name = "kb-supervise",
    version,
    after_help = "Example, as `ps` shows it:\n  kb-supervise start 12 /srv/board"
)]
pub struct Args {
    /// start, adopt, checkout or snapshot
    job: Job,
    /// The run's id
    run: RunId,
    /// The board's directory
    board: String,
}

pub fn main() -> ExitCode {
    kb_cli::run(|args: Args| {
        if matches!(args.job, Job::Start | Job::Adopt) {
            kb_host::linux::detach_self()?;
        }
        let home = Home::locate(&args.board)?.in_run(Some(args.run));
        let dir = home.run_dir(args.run);
        let supervisor = match args.job {
            Job::Checkout => return chores::check_out(&dir),
            Job::Snapshot => return chores::snapshot(&dir),
            Job::Start => enter::start(home, args.run),
            Job::Adopt => enter::adopt(home, args.run),
        };
        let result = supervisor.and_then(|supervisor| supervisor.map_or(Ok(()), Supervisor::run));
        // Nobody reads our stderr, and whoever started us may have gone.
        result.inspect_err(|error| {
            dir.log_problem(format_args!("{error:#}"));
            let (why, code) = (format!("{error:#}"), kb_cli::code_of(error));
            let line = Line::Error { run: args.run, error: why, code };
            _ = kb_cli::output::json([line]);
        })
    })
}

struct Supervisor {
    home: Home,
    dir: RunDir,
    plan: Plan,
    ledger: Ledger,
    lock: File,
    bell: Listener,
    signals: Signals,
    tree: Tree,
    /// Where the steps start, if the run has a scope.
    group: Option<Group>,
    /// Why no step may start.
    refusal: Option<String>,
    is_shared: bool,
    /// The logs' stamp at the last draft of the salvage.
    drafted: i64,
    /// Set while the step is one that a lost supervisor started. Its processes
    /// are not our children, so only `/proc` and this handle tell of them.
    inherited: Option<Option<Handle>>,
    agent: Option<agent::Listener>,
    /// The plan's caller, while it lives.
    caller: Option<Handle>,
    has_heard_heartbeat: bool,
    errands: errands::Errands,
    /// The connection that recorded the start, and until when it is kept for a run that ends at once.
    first_board: Option<(kb_board::Board, kb_board::time::Awake)>,
    source: Source,
    has_reported: bool,
    has_named_unkillable: bool,
}

impl Supervisor {
    fn run(mut self) -> Result<()> {
        let mut machine = machine::Machine::new(
            &self.plan.limits,
            self.ledger.started,
            self.ledger.extensions,
            kb_host::linux::awake(),
        );
        if !self.ledger.is_over {
            self.refusal = self.enter_scope().err().map(|why| format!("{why:#}"));
        }
        while !self.ledger.is_over {
            if self.ledger.course.is_some() {
                self.watch(&mut machine);
                self.hear_out();
                self.await_children()?;
            }
            match self.next_step()? {
                Some(step) => {
                    self.begin(step);
                    machine.begin_step(kb_host::linux::awake());
                }
                None => self.wind_up(),
            }
        }
        self.close()
    }

    fn course(&mut self) -> &mut Course {
        self.ledger.course.get_or_insert(Course::at(Step::Worker))
    }

    /// The first reason stands.
    fn halt(&mut self, cause: Cause) {
        self.course().halt.get_or_insert(cause);
        self.save();
    }

    /// A failure costs only what a successor would know.
    fn save(&self) {
        if let Err(error) = self.dir.write_ledger(&self.ledger) {
            self.dir.log_problem(format_args!("cannot write the ledger: {error:#}"));
        }
    }

    /// Answers whoever started us; only the first call does.
    fn report(&mut self, line: Line) {
        if !std::mem::replace(&mut self.has_reported, true) {
            _ = kb_cli::output::json([line]);
        }
    }

    /// Tells our starter not to wait for the end.
    fn report_busy(&mut self) {
        let kind = if self.source == Source::Reap { Line::Adopted } else { Line::Spawned };
        if !self.has_reported && self.source == Source::Reap {
            self.errands.owe(errands::Errand::Adopted);
        }
        let worker = self.ledger.child.filter(|_| {
            self.ledger.course.as_ref().is_some_and(|course| course.step == Step::Worker)
        });
        let processes = Processes {
            pid: worker.map(|worker| worker.pid),
            supervisor_pid: self.ledger.supervisor.pid,
            scope: self.group.as_ref().and_then(Group::scope).map(Into::into),
        };
        self.report(kind(Watched {
            task: Some(self.plan.task),
            run: Some(self.plan.lease.run),
            processes: Some(processes),
        }));
    }
}
