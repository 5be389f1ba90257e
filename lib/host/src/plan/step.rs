//! One process of a run, and the rules by which a supervisor starts it.

use crate::Stream;
use crate::launch::Job;
use kb_agents::template::{Template, Values};
use kb_board::time::Window;
use kb_board::{Argv, Step};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// A git filter that hangs must not hold the task for ever.
const GIT_TIMEOUT: Window = Window::secs(10 * 60);
/// The check's job hands its stdout to `setup`, and its stderr to the check.
const CHECK_LOGS: [Stream; 2] = [Stream::Setup, Stream::Verify];

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PlannedStep {
    /// No two steps of a plan have the same name.
    pub name: Step,
    pub condition: Condition,
    pub program: Program,
    /// Set for kb's own bookkeeping. Nothing but this stops such a step, and its
    /// exit has no part in the run's outcome.
    pub timeout: Option<Window>,
    pub stdin: Option<PathBuf>,
    /// Where its stdout and its stderr go, if they are kept.
    pub logs: Option<[Stream; 2]>,
    /// Whether it is run again if it ends while no supervisor can see how.
    pub is_repeatable: bool,
    /// A file that is made when the step succeeds. While it exists, the step is skipped.
    pub done_mark: Option<PathBuf>,
    /// Whether the run goes on if it fails.
    #[serde(default)]
    pub may_fail: bool,
    /// Whether its program is a wrapper, which is started outside the workspace and
    /// without the plan's variables, and itself gives both to what it runs.
    pub is_wrapped: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Condition {
    /// Every step before it exited with 0, and none was cut short.
    PreviousSucceeded,
    /// The worker reported success, and nobody has called the run off.
    WorkerSucceeded,
    /// `verify` ran, and passed.
    CheckPassed,
    Always,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Program {
    /// A job of `kb-supervise`. Git is slow and runs hooks, so it gets a process that can be stopped.
    Job(Job),
    /// Run in the workspace. It is filled in only as it starts, when the git directories are known.
    Command { template: Template, values: Values },
    /// It succeeds at once.
    Nothing,
}

impl PlannedStep {
    pub fn checkout() -> Self {
        Self::new(Step::Checkout, Program::Job(Job::Checkout), [Stream::Setup; 2])
    }

    pub fn survey() -> Self {
        Self::new(Step::Survey, Program::Job(Job::Survey), [Stream::Setup; 2])
    }

    pub fn setup(command: &Argv, done_mark: PathBuf) -> Self {
        let step = Self::new(Step::Setup, command.into(), [Stream::Setup; 2]);
        Self { done_mark: Some(done_mark), ..step }
    }

    pub fn worker(template: Template, values: Values, stdin: Option<PathBuf>) -> Self {
        let program = Program::Command { values: values.only_for(&template), template };
        let step = Self::new(Step::Worker, program, [Stream::Stdout, Stream::Stderr]);
        Self { stdin, is_repeatable: false, ..step }
    }

    pub fn note_setup() -> Self {
        Self::bookkeeping(Step::NoteSetup, Job::NoteSetup, Condition::Always)
    }

    /// The check of a workspace that is no clone, where its files are.
    pub fn verify(command: &Argv) -> Self {
        Self { program: command.into(), logs: Some([Stream::Verify; 2]), ..Self::check() }
    }

    /// The check of a commit, in a checkout of its own.
    pub fn check() -> Self {
        let step = Self::new(Step::Verify, Program::Job(Job::Check), CHECK_LOGS);
        Self { condition: Condition::WorkerSucceeded, ..step }
    }

    /// In place of a worker that has succeeded in an earlier run.
    pub fn finished_worker() -> Self {
        Self::new(Step::Worker, Program::Nothing, [Stream::Stdout, Stream::Stderr])
    }

    /// In place of a worker, while a person has the task. It waits until it is dismissed.
    pub fn stand_in() -> Self {
        Self::new(Step::Worker, Program::Job(Job::StandIn), [Stream::Stdout, Stream::Stderr])
    }

    pub fn snapshot() -> Self {
        Self::bookkeeping(Step::Snapshot, Job::Snapshot, Condition::Always)
    }

    pub fn commit() -> Self {
        Self::bookkeeping(Step::Commit, Job::Commit, Condition::WorkerSucceeded)
    }

    pub fn publish(has_check: bool) -> Self {
        let condition = if has_check { Condition::CheckPassed } else { Condition::WorkerSucceeded };
        Self::bookkeeping(Step::Publish, Job::Publish, condition)
    }

    pub fn copy() -> Self {
        Self::new(Step::Copy, Program::Job(Job::Copy), [Stream::Setup; 2])
    }

    pub fn discard() -> Self {
        Self::bookkeeping(Step::Discard, Job::Discard, Condition::Always)
    }

    pub fn merge() -> Self {
        Self::new(Step::Merge, Program::Job(Job::Merge), [Stream::Setup; 2])
    }

    /// It is skipped if `passed` exists, and passes at once with no check.
    pub fn landing_check(has_check: bool, passed: PathBuf) -> Self {
        let program = if has_check { Program::Job(Job::Check) } else { Program::Nothing };
        Self { done_mark: Some(passed), ..Self::new(Step::Verify, program, CHECK_LOGS) }
    }

    pub fn land() -> Self {
        // It may run `setup`, for a hook.
        let step = Self::bookkeeping(Step::Land, Job::Land, Condition::CheckPassed);
        Self { logs: Some([Stream::Setup; 2]), ..step }
    }

    fn bookkeeping(name: Step, job: Job, condition: Condition) -> Self {
        let step = Self::new(name, Program::Job(job), [Stream::Setup; 2]);
        Self { condition, timeout: Some(GIT_TIMEOUT), logs: None, ..step }
    }

    /// The step of this name in a plan that was lost. It can be watched, but a command cannot be started.
    pub(super) fn lost(name: Step) -> Self {
        let nothing = Self::worker(Template::default(), Values::default(), None);
        match name {
            Step::Checkout => Self::checkout(),
            Step::Copy => Self::copy(),
            Step::Survey => Self::survey(),
            Step::Merge => Self::merge(),
            Step::Land => Self::land(),
            Step::Discard => Self::discard(),
            Step::NoteSetup => Self::note_setup(),
            Step::Snapshot => Self::snapshot(),
            Step::Commit => Self::commit(),
            Step::Publish => Self::publish(true),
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
            timeout: None,
            stdin: None,
            logs: Some(logs),
            is_repeatable: true,
            done_mark: None,
            may_fail: false,
            is_wrapped: false,
        }
    }

    /// Puts `wrapper` before its command, if it has one.
    pub fn wrap(&mut self, wrapper: &[String]) {
        if let Program::Command { template, .. } = &mut self.program {
            template.0.splice(..0, Template::of(wrapper).0);
            self.is_wrapped = true;
        }
    }

    /// Whether the step has processes that no supervisor started: a person's shell, with the run's mark.
    pub fn has_guests(&self) -> bool {
        matches!(self.program, Program::Job(Job::StandIn))
    }

    pub fn is_bookkeeping(&self) -> bool {
        self.timeout.is_some()
    }
}

impl From<&Argv> for Program {
    fn from(argv: &Argv) -> Self {
        Self::Command { template: Template::of(argv.words()), values: Values::default() }
    }
}
