//! The command lines by which one of the tools starts another.

use crate::Home;
use anyhow::{Context, Result};
use kb_board::RunId;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// The variables that describe a run. None is passed on from the caller, or a
/// tick started inside one run would hand its lease to the next.
pub const RUN_VARIABLES: &[&str] = &[
    "KB_BOARD",
    "KB_RUN_BOARD",
    "KB_TASK",
    "KB_RUN",
    "KB_LEASE",
    "KB_ATTEMPT",
    "KB_PROFILE",
    "KB_WORKSPACE",
    "KB_BRIEF",
    "KB_MODEL",
    "KB_SKILLS",
    "KB_TENANT",
    "KB_CHECKPOINT",
    "KB_BRANCH",
    "KB_LANDING",
    "KB_REPO",
    "KB_PORT",
    "KB_LEASE_FILE",
    "KB_MAX_ITERATIONS",
    "KB_TOOLS",
    "KB_ROLE",
    "KB_DEPTH",
    "KB_TOOLSETS",
    "KB_DOOR",
    "KB_DOOR_CALL",
    // The run's files hold the address, so no password need be in a worker's environment.
    "KB_DATABASE",
];

kb_board::names! {
    /// What `kb-supervise` is started for.
    pub enum Job {
        Start = "start",
        Adopt = "adopt",
        Checkout = "checkout",
        Survey = "survey",
        NoteSetup = "note-setup",
        Snapshot = "snapshot",
        Commit = "commit",
        Check = "check",
        Publish = "publish",
        Merge = "merge",
        Land = "land",
        Copy = "copy",
        Discard = "discard",
        StandIn = "stand-in",
    }
}

kb_board::names! {
    /// What a confined command is to its run, which settles what it is given.
    pub enum Part {
        /// The profile's worker, which gets its `needs`.
        Worker = "worker",
        /// Any other command in the workspace. It shares the worker's package caches.
        Helper = "helper",
        /// `setup` in a folder that workers have had. It fills the project's package caches.
        Setup = "setup",
        /// A check of work, which has none of the worker's packages.
        Check = "check",
        /// A command on files that no worker has touched. It may reach any public host
        /// in place of the project's, and it fills the project's package caches.
        Target = "target",
    }
}

/// The folder of the kb tools. It stays right when an upgrade replaces them.
pub fn tools_dir() -> Result<PathBuf> {
    let program = std::env::current_exe().context("cannot find the kb tools")?;
    Ok(program.parent().unwrap_or(&program).to_owned())
}

pub fn command(home: &Home, job: Job, run: RunId) -> Result<Command> {
    let mut command = Command::new(tools_dir()?.join("kb-supervise"));
    command.args([job.as_str(), &run.to_string()]).arg(home.path());
    command.current_dir("/").stdin(Stdio::null());
    for name in RUN_VARIABLES {
        command.env_remove(name);
    }
    Ok(command)
}

/// A tool that the tick starts and does not wait for. It reaches the board as the tick does.
pub fn in_background(tool: &str, home: &Home) -> Result<Command> {
    let mut command = Command::new(tools_dir()?.join(tool));
    command.arg("--board").arg(home.path()).current_dir("/").process_group(0);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    for name in RUN_VARIABLES.iter().filter(|name| **name != "KB_DATABASE") {
        command.env_remove(name);
    }
    Ok(command)
}

/// The words that confine a command as a step of the run. With `checkout`, that is its workspace.
pub fn sandbox(
    home: &Home,
    run: RunId,
    part: Part,
    checkout: Option<&Path>,
) -> Result<Vec<String>> {
    let words = [
        tools_dir()?.join("kb-sandbox").display().to_string(),
        format!("--board={}", home.path().display()),
        format!("--run={run}"),
        format!("--part={part}"),
    ];
    let checkout = checkout.map(|path| format!("--checkout={}", path.display()));
    Ok(words.into_iter().chain(checkout).chain(["--".into()]).collect())
}
