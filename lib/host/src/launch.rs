//! Starting a supervisor, and hearing its one-line report.
//!
//! Once it has detached itself, it shares nothing with its starter but that pipe, so it outlives
//! the tick and never holds the tick's output open.

use crate::{Home, linux, plan::RUN_VARIABLES};
use anyhow::{Context, Result};
use kb_board::{RunId, time::Awake};
use serde_json::Value;
use std::collections::HashMap;
use std::ffi::OsString;
use std::io::{BufRead, BufReader};
use std::os::fd::AsFd;
use std::path::PathBuf;
use std::process::{ChildStdout, Command, Stdio};
use std::time::Duration;

/// How long a tick waits for reports. A supervisor that is later carries on regardless.
pub const REPORT_PATIENCE: Duration = Duration::from_secs(5);

kb_board::names! {
    /// What `kb-supervise` is started for.
    pub enum Job { Start = "start", Adopt = "adopt", Checkout = "checkout", Snapshot = "snapshot" }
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

/// In place of this process's own.
pub type Environment = HashMap<OsString, OsString>;

pub struct Launched(ChildStdout);

pub enum Report {
    Line(Value),
    /// It ended with nothing to say.
    Silent,
    Late,
}

/// The child is not waited for: a tick exits first, and `kb run` reaps its own.
pub fn supervisor(
    home: &Home,
    job: Job,
    run: RunId,
    env: Option<&Environment>,
) -> Result<Launched> {
    let mut command = command(home, job, run)?;
    if let Some(env) = env {
        command.env_clear().envs(env);
    }
    let child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn();
    let program = PathBuf::from(command.get_program());
    let mut child = child.with_context(|| format!("cannot start {}", program.display()))?;
    Ok(Launched(child.stdout.take().context("no pipe to the supervisor")?))
}

impl Launched {
    pub fn report(self, deadline: Awake) -> Report {
        if !linux::wait_readable(&[self.0.as_fd()], Some(deadline.since(linux::awake()))) {
            return Report::Late;
        }
        let line = BufReader::new(self.0).lines().next().and_then(Result::ok);
        line.and_then(|line| serde_json::from_str(&line).ok()).map_or(Report::Silent, Report::Line)
    }
}

impl Home {
    /// Whether a run that has started has no working supervisor.
    pub fn is_orphan(&self, run: RunId) -> bool {
        let dir = self.run_dir(run);
        match dir.ledger() {
            Some(ledger) if ledger.is_from_here() => {
                ledger.is_stuck() || !ledger.supervisor.is_alive()
            }
            Some(ledger) if dir.lives_out_of_sight(&ledger) => false,
            _ => !self.wake_pipe(run).has_listener(),
        }
    }
}

/// Puts each run under a new supervisor, and returns what they report.
pub fn adopt(home: &Home, runs: &[RunId]) -> Result<Vec<Value>> {
    /// Bounds the open pipes after a reboot with many runs.
    const AT_ONCE: usize = 32;
    let mut lines = Vec::new();
    for runs in runs.chunks(AT_ONCE) {
        let launched: Vec<_> = runs
            .iter()
            .map(|&run| supervisor(home, Job::Adopt, run, None))
            .collect::<Result<_>>()?;
        let deadline = linux::awake() + REPORT_PATIENCE;
        for (run, launched) in runs.iter().zip(launched) {
            match launched.report(deadline) {
                Report::Line(line) => lines.push(line),
                Report::Late => lines.push(serde_json::json!({"kind": "adopted", "run": run})),
                Report::Silent => {}
            }
        }
    }
    Ok(lines)
}
