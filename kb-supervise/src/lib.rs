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
//! acts for it.

mod diagnostic;
mod ending;
mod entry;
mod git_jobs;
mod logs;
mod machine;
mod outbox;
mod processes;
mod scope;
mod supervisor;
mod truncation;

use anyhow::Result;
use clap::Parser;
use kb_board::RunId;
use kb_host::Home;
use kb_host::launch::Job;
use kb_stages::Line;
use std::process::ExitCode;

/// Watch over one run. kb-spawn and kb-reap start this; you need not.
#[derive(Parser)]
#[command(
    name = "kb-supervise",
    version,
    after_help = "Example, as `ps` shows it:\n  kb-supervise start 12 /srv/board"
)]
pub struct Args {
    /// start, adopt, checkout, snapshot, commit, publish, merge, land, copy, discard or stand-in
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
        let entry = match args.job {
            Job::Checkout => return git_jobs::check_out(&dir),
            Job::Snapshot => return git_jobs::snapshot(&dir),
            Job::Commit => return git_jobs::commit(&dir),
            Job::Publish => return git_jobs::publish(&dir),
            Job::Merge => return git_jobs::merge(&dir),
            Job::Land => return git_jobs::land(&dir),
            Job::Copy => return git_jobs::copy(&dir),
            Job::Discard => return git_jobs::discard(&dir),
            Job::StandIn => return Ok(dir.stand_in()?),
            Job::Start => entry::start(&home, args.run).map(Some),
            Job::Adopt => entry::adopt(&home, args.run),
        };
        let supervise = || -> Result<()> {
            match entry? {
                Some(entry) => supervisor::run(&home, entry),
                None => Ok(()),
            }
        };
        // Nobody reads our stderr, and whoever started us may have gone.
        supervise().inspect_err(|error| {
            dir.log_problem(format_args!("{error:#}"));
            let code = kb_cli::code_of(error);
            let line = Line::Error { run: args.run, error: format!("{error:#}"), code };
            _ = kb_cli::output::json([line]);
        })
    })
}
