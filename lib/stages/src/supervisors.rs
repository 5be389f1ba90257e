//! Starting a supervisor, and hearing its one-line report.
//!
//! Once it has detached itself, it shares nothing with its starter but that
//! pipe, so it outlives the tick and never holds the tick's output open.

use crate::{Line, Watched};
use anyhow::{Context, Result};
use kb_board::{RunId, time::Awake};
use kb_host::launch::{self, Job};
use kb_host::{Home, linux};
use std::collections::HashMap;
use std::ffi::OsString;
use std::io::{BufRead, BufReader};
use std::os::fd::AsFd;
use std::path::PathBuf;
use std::process::{ChildStdout, Stdio};
use std::time::Duration;

/// How long a tick waits for reports. A supervisor that is later carries on regardless.
pub(crate) const REPORT_PATIENCE: Duration = Duration::from_secs(5);
/// How many start side by side. This bounds the open pipes after a reboot with many runs.
pub(crate) const AT_ONCE: usize = 32;

/// In place of this process's own.
pub type Environment = HashMap<OsString, OsString>;

pub struct Launched(ChildStdout);

pub(crate) enum Report {
    Line(Line),
    /// It ended with nothing to say.
    Silent,
    Late,
}

/// The child is not waited for: a tick exits first, and `kb run` reaps its own.
pub fn launch(home: &Home, job: Job, run: RunId, env: Option<&Environment>) -> Result<Launched> {
    let mut command = launch::command(home, job, run)?;
    if let Some(env) = env {
        command.env_clear().envs(env);
    }
    let child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn();
    let program = PathBuf::from(command.get_program());
    let mut child = child.with_context(|| format!("cannot start {}", program.display()))?;
    Ok(Launched(child.stdout.take().context("no pipe to the supervisor")?))
}

impl Launched {
    pub(crate) fn report(self, deadline: Awake) -> Report {
        if !linux::wait_readable(&[self.0.as_fd()], Some(deadline.since(linux::awake()))) {
            return Report::Late;
        }
        let line = BufReader::new(self.0).lines().next().and_then(Result::ok);
        line.and_then(|line| serde_json::from_str(&line).ok()).map_or(Report::Silent, Report::Line)
    }
}

/// Puts each run under a new supervisor, and returns what they report.
pub fn adopt(home: &Home, runs: &[RunId]) -> Result<Vec<Line>> {
    let mut lines = Vec::new();
    for runs in runs.chunks(AT_ONCE) {
        let launched: Vec<_> =
            runs.iter().map(|&run| launch(home, Job::Adopt, run, None)).collect::<Result<_>>()?;
        let deadline = linux::awake() + REPORT_PATIENCE;
        for (&run, launched) in runs.iter().zip(launched) {
            match launched.report(deadline) {
                Report::Line(line) => lines.push(line),
                Report::Late => lines.push(Line::Adopted(Watched::bare(None, Some(run)))),
                Report::Silent => {}
            }
        }
    }
    Ok(lines)
}
