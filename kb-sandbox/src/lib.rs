//! Runs a program that can harm only its workspace.
//!
//! To its starter, this process is the program: it passes signals on, and ends as
//! that does. It also serves the sandbox's proxy and its door to the board, so
//! neither depends on a supervisor. Below it are `bwrap`, and then this same
//! tool as the sandbox's first process, which starts the program.

mod caches;
mod door;
mod environment;
mod files;
mod inside;
mod installers;
mod job;
mod keys;
mod login;
mod messages;
mod mounter;
mod outside;
mod proxy;
mod threads;
mod visits;

use clap::Parser;
use job::Job;
use kb_board::RunId;
use kb_cli::BoardArgs;
use kb_host::launch::Part;
use kb_host::sandbox::series;
use std::ffi::OsString;
use std::process::ExitCode;

const EXAMPLES: &str = "Examples:
  kb-sandbox -- cargo test
  kb-sandbox --profile claude -- bash

The current directory is the workspace. It exits as the command does.";

/// Run a command that can harm only the current directory.
#[derive(Parser)]
#[command(name = "kb-sandbox", version, after_help = EXAMPLES)]
pub struct Args {
    /// Confine it as this profile's worker is [default: as the config's top level says]
    #[arg(long)]
    profile: Option<String>,
    /// Be a step of this run, as its plan says
    #[arg(long, hide = true, conflicts_with = "profile")]
    run: Option<RunId>,
    /// What that step is to the run
    #[arg(long, hide = true, default_value = "helper")]
    part: Part,
    /// That step is a check, and has this checkout as its workspace
    #[arg(long, hide = true, requires = "run")]
    checkout: Option<std::path::PathBuf>,
    /// Rehearse the command: the current directory is an untouched clone of this repository
    #[arg(long, hide = true, conflicts_with = "run")]
    rehearse: Option<std::path::PathBuf>,
    /// The command
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
    #[command(flatten)]
    board: BoardArgs,
}

pub fn main() -> ExitCode {
    let first = std::env::args_os().nth(1).unwrap_or_default();
    if first == messages::INSIDE {
        return kb_cli::finish(inside::run());
    }
    if first == mounter::ARGUMENT {
        return kb_cli::finish(mounter::run());
    }
    if first == series::ARGUMENT {
        return kb_cli::finish(series::serve().map_err(Into::into));
    }
    let Args { profile, run, part, checkout, rehearse, command, board } = Args::parse();
    let job = board.home().and_then(|home| match run {
        Some(run) => Job::of_run(home, run, part, checkout),
        None => Job::by_hand(home, profile.as_deref(), rehearse),
    });
    kb_cli::finish(job.and_then(|job| outside::run(&job, command)))
}
