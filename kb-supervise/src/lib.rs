//! One small process for each run, with no daemon above it.
//!
//! 1. It holds the run's lock for as long as it lives, so a run has one.
//! 2. It writes the ledger before each act, so another can take over at any point.
//! 3. It starts nothing until the board has the start on disk.
//! 4. It closes the run only when no process of the run is left.
//! 5. No error from the board stops a worker, but for "this lease is gone",
//!    and being cut off from a shared board for so long that it may be.
//!
//! `machine` decides everything, and `supervisor` is the loop that feeds it and
//! acts for it. When its run is closed, `kb run` may hand it the next.

mod check;
mod commands;
mod connection;
mod diagnostic;
mod ending;
mod entry;
mod git_jobs;
mod logger;
mod logs;
mod machine;
mod outbox;
mod pipes;
mod processes;
mod scope;
mod supervisor;

use anyhow::Result;
use clap::Parser;
use connection::Connection;
use kb_board::RunId;
use kb_host::Home;
use kb_host::launch::Job;
use kb_host::linux::{self, Signals};
use kb_stages::{Line, supervisors};
use std::process::ExitCode;

/// Watch over one run. kb-spawn and kb-reap start this, so you never have to.
#[derive(Parser)]
#[command(
    name = "kb-supervise",
    version,
    after_help = "Example, as `ps` shows it:\n  kb-supervise start 12 /srv/board"
)]
pub struct Args {
    /// start, adopt, checkout, survey, note-setup, snapshot, commit, check, publish, merge, land, copy, discard or stand-in
    job: Job,
    /// The id of its first run
    run: RunId,
    /// The board's directory
    board: String,
}

pub fn main() -> ExitCode {
    if std::env::args_os().nth(1).is_some_and(|first| first == logger::ARGUMENT) {
        return kb_cli::finish(logger::run());
    }
    kb_cli::run(|args: Args| {
        if matches!(args.job, Job::Start | Job::Adopt) {
            linux::detach_self()?;
        }
        let home = Home::locate(&args.board)?;
        let dir = home.run_dir(args.run);
        if !matches!(args.job, Job::Start | Job::Adopt) {
            dir.dismiss_older_supervisor();
        }
        match args.job {
            Job::Checkout => git_jobs::check_out(&dir),
            Job::Survey => check::survey::run(&home, &dir),
            Job::Snapshot => git_jobs::snapshot(&dir),
            Job::NoteSetup => git_jobs::note_setup(&dir),
            Job::Commit => git_jobs::commit(&home, &dir),
            Job::Check => check::run(&home, &dir),
            Job::Publish => git_jobs::publish(&dir),
            Job::Merge => git_jobs::merge(&home, &dir),
            Job::Land => git_jobs::land(&home, &dir),
            Job::Copy => git_jobs::copy(&dir),
            Job::Discard => git_jobs::discard(&dir),
            Job::StandIn => Ok(dir.stand_in()?),
            Job::Start | Job::Adopt => supervise(&home, args.job, args.run),
        }
    })
}

/// That run, and each that whoever started this process hands it afterwards.
fn supervise(home: &Home, job: Job, first: RunId) -> Result<()> {
    linux::become_subreaper()?;
    let mut signals = Signals::catch()?;
    let mut connection = Connection::default();
    let mut next = Some(first);
    while let Some(run) = next {
        let home = home.clone().in_run(Some(run));
        let mut see_through = || {
            let entry = match job {
                Job::Start => Some(entry::start(&home, run)?),
                _ => entry::adopt(&home, run)?,
            };
            let Some(entry) = entry else { return Ok(false) };
            // An address that cannot be read is reported when the board is opened.
            connection.turn_to(home.run_dir(run).address().read().unwrap_or_default());
            supervisor::run(&home, entry, &mut signals, &mut connection)
        };
        let is_free = see_through().inspect_err(|error| report(&home, run, error))?;
        next = if is_free && job == Job::Start { supervisors::ask_for_next_run() } else { None };
    }
    Ok(())
}

/// Nobody reads our stderr, and whoever started us may have gone.
fn report(home: &Home, run: RunId, error: &anyhow::Error) {
    home.run_dir(run).log_problem(format_args!("{error:#}"));
    let line = Line::Error { run, error: format!("{error:#}"), code: kb_cli::code_of(error) };
    _ = kb_cli::output::json([line]);
}
