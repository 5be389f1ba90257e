//! Which process comes next in a run, and starting it.
//!
//! The steps are the checkout, `setup`, the worker and `verify`. Each starts
//! only when the one before has no process left, and all share the run's limits.

use crate::Supervisor;
use crate::errands::Errand;
use anyhow::{Context, Result};
use kb_board::rules::{conclude, lease};
use kb_board::{Cause, Course, Error, Exit, Request, Step, text};
use kb_host::launch::{self, Job};
use kb_host::linux::{self, ProcessId};
use kb_host::{Stream, git, private_dir};
use std::fs::File;
use std::process::{Command, Stdio};

impl Supervisor {
    pub(crate) fn next_step(&mut self) -> Result<Option<Step>> {
        let next = match self.ledger.course.clone() {
            None if self.plan.worktree.is_some() => Some(Step::Checkout),
            None => Some(self.setup_or_worker()),
            Some(course @ Course { step: Step::Worker, .. }) => {
                self.is_to_be_verified(&course)?.then_some(Step::Verify)
            }
            Some(Course { halt: Some(_), .. }) => None,
            // Unlike the worker, these steps can simply be done again.
            Some(Course { step, exit: Some(Exit::Lost), .. }) => Some(step),
            Some(Course { step: Step::Checkout, exit: Some(Exit::Code(0)), .. }) => {
                Some(self.setup_or_worker())
            }
            Some(Course { step: Step::Setup, exit: Some(Exit::Code(0)), .. }) => {
                self.note_setup_done();
                Some(Step::Worker)
            }
            Some(_) => None,
        };
        if next.is_some() && self.signals.told_to_stop() {
            self.halt(Cause::Shutdown);
            return Ok(None);
        }
        Ok(next)
    }

    fn setup_or_worker(&self) -> Step {
        match &self.plan.setup {
            Some(setup) if !setup.done.exists() => Step::Setup,
            _ => Step::Worker,
        }
    }

    fn note_setup_done(&self) {
        let Some(setup) = &self.plan.setup else { return };
        let made = private_dir(setup.done.parent().unwrap_or(&setup.done))
            .and_then(|()| File::create(&setup.done));
        if let Err(error) = made {
            self.dir.log_problem(format_args!(
                "setup will run again, as its success cannot be noted: {error}"
            ));
        }
    }

    fn is_to_be_verified(&mut self, course: &Course) -> Result<bool> {
        if self.plan.verify.is_none() {
            return Ok(false);
        }
        let lease = self.plan.lease.clone();
        let (is_shared, mut asked_at) = (self.is_shared, linux::awake());
        let ask = |board: &mut kb_board::Board| {
            asked_at = linux::awake();
            if is_shared {
                board.write_one(|tx| lease::hold(tx, &lease))
            } else {
                board.read(|tx| lease::held(tx, &lease))
            }
        };
        let mut run = match self.insist(ask) {
            Err(Error::NotYours(_)) => return Ok(false),
            result => result?,
        };
        self.note_held(asked_at);
        run.verdict = run.verdict.or(self.dir.unsent_verdict().read().map(|verdict| verdict.kind));
        let is_wanted = !matches!(run.request, Some(Request::Cancel | Request::Release));
        Ok(is_wanted && conclude::worker_succeeded(&run, course))
    }

    pub(crate) fn begin(&mut self, step: Step) {
        if self.ledger.course.is_some() {
            // A request that came as the last step ended has not been acted on.
            self.errands.owe(Errand::Look);
        }
        let worker_exit = self.ledger.course.as_ref().and_then(Course::worker_exit).cloned();
        (self.ledger.course, self.ledger.child) =
            (Some(Course { worker_exit, ..Course::at(step) }), None);
        self.save();
        match self.spawn(step) {
            Ok(child) => self.ledger.child = Some(child),
            Err(why) => {
                let why = text::inert(&format!("{why:#}"));
                self.course().exit = Some(Exit::NotStarted(text::head(&why, 500).into()));
            }
        }
        self.save();
        if let Some(child) = self.ledger.child {
            if step == Step::Worker {
                self.errands.owe(Errand::Worker(child.pid));
            }
            self.report_busy();
        }
    }

    fn spawn(&self, step: Step) -> Result<ProcessId> {
        if let Some(why) = &self.refusal {
            anyhow::bail!("{why}");
        }
        let mut command = self.command(step)?;
        self.group
            .as_ref()
            .map(|group| group.admit(&mut command))
            .transpose()
            .context("cannot enter the run's control group")?;
        let [stdout, stderr] = Stream::of(step).map(|stream| self.dir.open_log(stream));
        command
            .stdout(stdout.context("cannot open the run's log")?)
            .stderr(stderr.context("cannot open the run's log")?);
        let child = linux::detach(&mut command, (&self.plan.lease).into()).spawn();
        let child = child.with_context(|| format!("cannot run {:?}", command.get_program()))?;
        // It is ours and unreaped, so its pid cannot be anyone else's yet.
        Ok(ProcessId {
            pid: child.id() as i32,
            started: ProcessId::of(child.id() as i32).map_or(0, |id| id.started),
        })
    }

    fn command(&self, step: Step) -> Result<Command> {
        let plan = &self.plan;
        let words = match step {
            Step::Checkout => return self.chore(Job::Checkout),
            Step::Setup => plan.setup.as_ref().map(|setup| setup.command.words().to_vec()),
            Step::Worker => Some(self.worker()),
            Step::Verify => plan.verify.as_ref().map(|verify| verify.words().to_vec()),
        };
        let words = words
            .filter(|words| !words.is_empty())
            .with_context(|| format!("the run's plan has no {step}"))?;
        anyhow::ensure!(
            plan.workspace.is_dir(),
            "the workspace {} is gone",
            plan.workspace.display()
        );
        let mut command = Command::new(&words[0]);
        for name in git::REPOSITORY_VARIABLES
            .iter()
            .copied()
            .chain(plan.unset_env.iter().map(String::as_str))
        {
            command.env_remove(name);
        }
        command.args(&words[1..]).current_dir(&plan.workspace).envs(&plan.env);
        command.stdin(match plan.stdin.as_ref().filter(|_| step == Step::Worker) {
            Some(file) => File::open(file).context("cannot open the brief")?.into(),
            None => Stdio::null(),
        });
        Ok(command)
    }

    fn worker(&self) -> Vec<String> {
        let mut values = self.plan.values.clone();
        if values.whole.contains_key("git_dir") {
            values.set("git_dir", git::directories(&self.plan.workspace));
        }
        self.plan.worker.fill(&values)
    }

    /// Git is slow and runs hooks, so it runs as a process of the run too.
    pub(crate) fn chore(&self, job: Job) -> Result<Command> {
        let mut command = launch::command(&self.home, job, self.plan.lease.run)?;
        command.envs(&self.plan.env);
        Ok(command)
    }
}
