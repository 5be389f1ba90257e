//! What was seen of a run's end.

use super::{Cause, Changes, Flag, Merged, Proof, Salvage, Unpublished, Work};
use crate::{Report, Usage};
use serde::{Deserialize, Serialize};

crate::names! {
    /// The processes that a run can have, in the order in which they would run.
    #[derive(PartialOrd, Ord)]
    pub enum Step {
        /// Learn from the target's own commands whether they can run, and what a sandbox needs.
        Survey = "survey",
        /// Make or find the task's own clone.
        Checkout = "checkout",
        /// Make a workspace whose changes are thrown away.
        Copy = "copy",
        /// Put a landing's batch on top of its target.
        Merge = "merge",
        Setup = "setup",
        /// Record which files `setup` has written, since those are no part of the work.
        NoteSetup = "note_setup",
        Worker = "worker",
        /// Record all that the worker left.
        Snapshot = "snapshot",
        /// Leave the clone with nothing uncommitted.
        Commit = "commit",
        Verify = "verify",
        /// Set the task's branch to its work.
        Publish = "publish",
        /// Move a landing's target.
        Land = "land",
        /// Remove what `Copy` made.
        Discard = "discard",
    }
}

/// The exit code by which a landing's first step reports that nothing is left to check.
pub const EXIT_NOTHING_TO_LAND: i32 = 66;
/// The exit code by which a survey reports that the target's check cannot run.
pub const EXIT_CANNOT_CHECK: i32 = 69;
/// The exit code by which a worker reports a rate limit (`EX_TEMPFAIL`).
pub const EXIT_RATE_LIMITED: i32 = 75;

/// How a step's first process ended.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Exit {
    Code(i32),
    Signal(i32),
    /// It ended while no supervisor could see how.
    Lost,
    /// It could not be started, for this reason.
    NotStarted(String),
}

impl Exit {
    pub fn code(&self) -> Option<i32> {
        if let Self::Code(code) = self { Some(*code) } else { None }
    }

    pub fn signal(&self) -> Option<i32> {
        if let Self::Signal(signal) = self { Some(*signal) } else { None }
    }
}

/// How far a run got.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Course {
    /// The last step that was begun, not counting kb's own bookkeeping.
    pub step: Step,
    /// How that step ended, once it has.
    pub exit: Option<Exit>,
    /// Why kb cut that step short, if it did.
    pub halt: Option<Cause>,
    /// How the worker ended, if `step` is past it.
    pub worker_exit: Option<Exit>,
    /// For a known agent that has ended: what it said of that, and whether its model ever answered.
    pub report: Option<Report>,
    pub has_worked: bool,
}

impl Course {
    pub fn at(step: Step) -> Self {
        Self { step, exit: None, halt: None, worker_exit: None, report: None, has_worked: false }
    }

    /// Whether the step exited with 0 by itself.
    pub fn went_well(&self) -> bool {
        self.halt.is_none() && self.exit == Some(Exit::Code(0))
    }

    pub fn worker_exit(&self) -> Option<&Exit> {
        match self.step {
            Step::Worker => self.exit.as_ref(),
            _ => self.worker_exit.as_ref(),
        }
    }
}

/// What a run's processes used, as far as the kernel can tell.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Consumed {
    pub cpu_seconds: Option<f64>,
    pub peak_memory: Option<i64>,
    /// The kernel killed one of them for want of memory.
    pub out_of_memory: bool,
}

/// What came of a check in a checkout of its own.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Checked {
    pub failure: Option<CheckFailure>,
    /// These are what more runs of the check have shown about a task's work.
    pub proof: Option<Proof>,
    pub proof_detail: Option<String>,
    pub flags: Vec<Flag>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckFailure {
    Check(Exit),
    Setup(Exit),
    /// It passed, but only after these files of the commit had been changed.
    Rewrote(Vec<String>),
    /// The work of a goal's tasks conflicts.
    Conflict(String),
    /// kb could not make the checkout.
    Checkout(String),
}

impl From<CheckFailure> for Checked {
    fn from(failure: CheckFailure) -> Self {
        Self { failure: Some(failure), ..Self::default() }
    }
}

/// Why work goes back to its worker with no check.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Objection {
    /// It changes these protected paths.
    Protected(Vec<String>),
    /// The pre-commit hook refuses what was left uncommitted, and has printed this.
    Hook(String),
}

/// All that is known when a run's last process is gone.
#[derive(Debug, Clone)]
pub struct Ending {
    pub course: Course,
    /// The profile's `rate_limit_pattern` is in the output.
    pub rate_limit_seen: bool,
    /// The disk has no room, or has little and the output says that it had none.
    pub is_disk_full: bool,
    pub salvage: Salvage,
    pub changes: Option<Changes>,
    pub work: Option<Work>,
    pub unpublished: Option<Unpublished>,
    pub objection: Option<Objection>,
    pub checked: Checked,
    /// What a landing run found.
    pub merged: Option<Merged>,
    pub diagnostic: Option<String>,
    pub consumed: Consumed,
    /// A known agent's last word, and what it used.
    pub summary: Option<String>,
    pub usage: Option<Usage>,
    /// The worker's, if the board has not been told it yet.
    pub unsent_pid: Option<i32>,
}

impl Ending {
    /// Why its check failed, if the run got that far and the check had a checkout of its own.
    pub fn check_failure(&self) -> Option<&CheckFailure> {
        self.checked.failure.as_ref().filter(|_| self.course.step == Step::Verify)
    }

    /// The end of a run that has no process here and no output.
    pub fn bare(halt: Option<Cause>, salvage: Salvage) -> Self {
        Self {
            course: Course { halt, ..Course::at(Step::Worker) },
            rate_limit_seen: false,
            is_disk_full: false,
            salvage,
            changes: None,
            work: None,
            unpublished: None,
            objection: None,
            checked: Checked::default(),
            merged: None,
            diagnostic: None,
            consumed: Consumed::default(),
            summary: None,
            usage: None,
            unsent_pid: None,
        }
    }
}
