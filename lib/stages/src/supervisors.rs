//! Starting a supervisor, and hearing its one-line report.
//!
//! Once it has detached itself, it shares nothing with its starter but that
//! socket, so it outlives the tick and never holds the tick's output open.
//!
//! To start one costs more than a short task does. So one that has closed its run says
//! `free`, and waits a moment for a line with the id of another.

use crate::{Line, Watched};
use anyhow::{Context, Result};
use kb_board::{RunId, time::Awake};
use kb_host::launch::{self, Job};
use kb_host::{Home, linux};
use std::collections::{HashMap, VecDeque};
use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Write};
use std::net::Shutdown;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::Stdio;
use std::time::Duration;

/// How long a tick waits for reports. A supervisor that is later carries on regardless.
pub(crate) const REPORT_PATIENCE: Duration = Duration::from_secs(5);
/// How many start side by side. This bounds the open sockets after a reboot with many runs.
pub(crate) const AT_ONCE: usize = 32;
const FREE: &str = "free\n";
/// How long a free supervisor waits.
const STAYS_FREE: Duration = Duration::from_millis(100);
/// How long those that have closed their runs are given to leave.
const LEAVING_PATIENCE: Duration = Duration::from_secs(1);

/// In place of this process's own.
pub type Environment = HashMap<OsString, OsString>;

pub struct Launched(BufReader<UnixStream>);

/// The latest supervisors that this process has started, any of which may come free.
#[derive(Default)]
pub struct Pool(VecDeque<Launched>);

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
    let (ours, theirs) = UnixStream::pair()?;
    command.stdin(OwnedFd::from(theirs.try_clone()?)).stdout(OwnedFd::from(theirs));
    let child = command.stderr(Stdio::null()).spawn();
    child.with_context(|| format!("cannot start {}", command.get_program().display()))?;
    Ok(Launched(BufReader::new(ours)))
}

impl Launched {
    pub(crate) fn speaks_within(&self, patience: Duration) -> bool {
        !self.0.buffer().is_empty()
            || linux::wait_readable(&[self.0.get_ref().as_fd()], Some(patience))
    }

    /// `None` if none has come in that time. It is empty if the supervisor has gone.
    fn line_within(&mut self, patience: Duration) -> Option<String> {
        if !self.speaks_within(patience) {
            return None;
        }
        let mut line = String::new();
        _ = self.0.read_line(&mut line);
        Some(line)
    }

    pub(crate) fn report(&mut self, deadline: Awake) -> Report {
        match self.line_within(deadline.since(linux::awake())) {
            Some(line) => serde_json::from_str(&line).map_or(Report::Silent, Report::Line),
            None => Report::Late,
        }
    }
}

impl Pool {
    /// Gives the run to a supervisor that is free, or else to a new one.
    pub(crate) fn start(&mut self, home: &Home, run: RunId) -> Result<Launched> {
        while let Some(free) = self.take_free() {
            if free.0.get_ref().write_all(format!("{run}\n").as_bytes()).is_ok() {
                return Ok(free);
            }
        }
        launch(home, Job::Start, run, None)
    }

    /// For one that has given its report.
    pub(crate) fn keep(&mut self, supervisor: Launched) {
        self.0.push_front(supervisor);
        self.0.truncate(AT_ONCE);
    }

    /// For when all their runs are closed. Afterwards none has the board open.
    pub(crate) fn see_off(&mut self) {
        let deadline = linux::awake() + LEAVING_PATIENCE;
        for supervisor in &self.0 {
            _ = supervisor.0.get_ref().shutdown(Shutdown::Write);
        }
        for mut supervisor in self.0.drain(..) {
            while supervisor.line_within(deadline.since(linux::awake())).as_deref() == Some(FREE) {}
        }
    }

    /// It forgets those that have gone.
    fn take_free(&mut self) -> Option<Launched> {
        for at in (0..self.0.len()).rev() {
            if let Some(line) = self.0[at].line_within(Duration::ZERO) {
                let supervisor = self.0.remove(at);
                if line == FREE {
                    return supervisor;
                }
            }
        }
        None
    }
}

/// The supervisor's side of [`Pool::start`].
pub fn ask_for_next_run() -> Option<RunId> {
    let mut starter = UnixStream::from(io::stdin().as_fd().try_clone_to_owned().ok()?);
    starter.write_all(FREE.as_bytes()).ok()?;
    if !linux::wait_readable(&[starter.as_fd()], Some(STAYS_FREE)) {
        // From here on the starter's write fails, and one that came just before can still be read.
        starter.shutdown(Shutdown::Read).ok()?;
    }
    BufReader::new(starter).lines().next()?.ok()?.parse().ok()
}

/// Puts each run under a new supervisor, and returns what they report.
pub fn adopt(home: &Home, runs: &[RunId]) -> Result<Vec<Line>> {
    let mut lines = Vec::new();
    for runs in runs.chunks(AT_ONCE) {
        let launched: Vec<_> =
            runs.iter().map(|&run| launch(home, Job::Adopt, run, None)).collect::<Result<_>>()?;
        let deadline = linux::awake() + REPORT_PATIENCE;
        for (&run, mut launched) in runs.iter().zip(launched) {
            match launched.report(deadline) {
                Report::Line(line) => lines.push(line),
                Report::Late => lines.push(Line::Adopted(Watched::bare(None, Some(run)))),
                Report::Silent => {}
            }
        }
    }
    Ok(lines)
}
