//! One process of a run, and the rules by which a supervisor starts it.

use crate::Stream;
use crate::launch::Job;
use kb_agents::template::{Template, Values};
use kb_board::time::Window;
use kb_board::{Argv, Step};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// A git filter that hangs must not hold the task for ever.
const SNAPSHOT_TIMEOUT: Window = Window::secs(10 * 60);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PlannedStep {
    /// No two steps of a plan have the same name.
    pub name: Step,
    pub condition: Condition,
    pub program: Program,
    pub stdin: Option<PathBuf>,
    /// Where its stdout and its stderr go, if they are kept.
    pub logs: Option<[Stream; 2]>,
    /// Whether it is run again if it ends while no supervisor can see how.
    pub is_repeatable: bool,
    /// A file that is made when the step succeeds. While it exists, the step is skipped.
    pub done_mark: Option<PathBuf>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Condition {
    /// Every step before it exited with 0, and none was cut short.
    PreviousSucceeded,
    /// The worker reported success, and nobody has called the run off.
    WorkerSucceeded,
    /// For kb's own bookkeeping. The step runs however the run went, nothing but
    /// its timeout stops it, and its exit has no part in the run's outcome.
    Always { timeout: Window },
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Program {
    /// A job of `kb-supervise`. Git is slow and runs hooks, so it gets a process that can be stopped.
    Job(Job),
    /// Run in the workspace. It is filled in only as it starts, when the git directories are known.
    Command { template: Template, values: Values },
}

impl PlannedStep {
    pub fn checkout() -> Self {
        Self::new(Step::Checkout, Program::Job(Job::Checkout), [Stream::Setup; 2])
    }

    pub fn setup(command: &Argv, done_mark: PathBuf) -> Self {
        let step = Self::new(Step::Setup, command.into(), [Stream::Setup; 2]);
        Self { done_mark: Some(done_mark), ..step }
    }

    pub fn worker(template: Template, values: Values, stdin: Option<PathBuf>) -> Self {
        let program = Program::Command { template, values };
        let step = Self::new(Step::Worker, program, [Stream::Stdout, Stream::Stderr]);
        Self { stdin, is_repeatable: false, ..step }
    }

    pub fn verify(command: &Argv) -> Self {
        let step = Self::new(Step::Verify, command.into(), [Stream::Verify; 2]);
        Self { condition: Condition::WorkerSucceeded, ..step }
    }

    pub fn snapshot() -> Self {
        let step = Self::new(Step::Snapshot, Program::Job(Job::Snapshot), [Stream::Setup; 2]);
        Self { condition: Condition::Always { timeout: SNAPSHOT_TIMEOUT }, logs: None, ..step }
    }

    /// The step of this name in a plan that was lost. It can be watched, but a command cannot be started.
    pub(super) fn lost(name: Step) -> Self {
        let nothing = Self::worker(Template::default(), Values::default(), None);
        match name {
            Step::Checkout => Self::checkout(),
            Step::Snapshot => Self::snapshot(),
            Step::Verify => {
                Self { name, condition: Condition::WorkerSucceeded, is_repeatable: true, ..nothing }
            }
            Step::Setup | Step::Worker => Self { name, ..nothing },
        }
    }

    fn new(name: Step, program: Program, logs: [Stream; 2]) -> Self {
        Self {
            name,
            condition: Condition::PreviousSucceeded,
            program,
            stdin: None,
            logs: Some(logs),
            is_repeatable: true,
            done_mark: None,
        }
    }

    /// See [`Condition::Always`].
    pub fn is_bookkeeping(&self) -> bool {
        matches!(self.condition, Condition::Always { .. })
    }
}

impl From<&Argv> for Program {
    fn from(argv: &Argv) -> Self {
        Self::Command { template: Template::of(argv.words()), values: Values::default() }
    }
}
