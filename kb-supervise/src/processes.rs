//! Starting a step's first process, and finding and signalling all of its processes.

use crate::machine::Event;
use crate::pipes::Pipes;
use anyhow::{Context, Result, anyhow, ensure};
use kb_board::{Consumed, Exit, Step, text};
use kb_host::ledger::{self, Ledger, Phase, State};
use kb_host::linux::{self, Census, Group, Handle, ProcessId, Setting, Tree};
use kb_host::plan::{Plan, PlannedStep, Program};
use kb_host::{Home, git, launch};
use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;

pub struct Processes<'a> {
    home: &'a Home,
    plan: &'a Plan,
    /// Where the steps start, if the run has a scope; or why none may start.
    group: Result<Option<Group>>,
    /// Made at a step's first census. It remembers whom it has seen.
    tree: Option<Tree>,
    /// Whether a lost supervisor, or a person, may have started processes of the step. Those are
    /// not our children, so only `/proc` and the handle below tell of them.
    are_inherited: bool,
    inherited: Option<Handle>,
    has_children: bool,
    /// Their logger is a child too, but is none of the step's processes.
    pipes: Option<Pipes>,
    /// Of those that have been reaped.
    cpu_micros: i64,
    peak_memory: i64,
}

impl<'a> Processes<'a> {
    pub fn new(
        home: &'a Home,
        plan: &'a Plan,
        are_inherited: bool,
        inherited: Option<Handle>,
    ) -> Self {
        Self {
            home,
            plan,
            group: Ok(None),
            tree: None,
            are_inherited,
            inherited,
            has_children: false,
            pipes: None,
            cpu_micros: 0,
            peak_memory: 0,
        }
    }

    pub fn start_in(&mut self, group: Result<Option<Group>>) {
        self.group = group;
    }

    fn group(&self) -> Option<&Group> {
        self.group.as_ref().ok()?.as_ref()
    }

    pub fn scope(&self) -> Option<&str> {
        self.group()?.scope()
    }

    /// An inherited first process, until it has ended.
    pub fn inherited(&self) -> Option<&Handle> {
        self.inherited.as_ref()
    }

    /// For a step that a lost supervisor has started.
    pub fn join_pipes(&mut self, step: &PlannedStep, logger: Option<ProcessId>) {
        let dir = self.home.run_dir(self.plan.lease.run);
        match step.logs.map(|streams| Pipes::join(&dir, streams, logger)).transpose() {
            Ok(pipes) => self.pipes = pipes,
            Err(why) => dir.log_problem(format_args!("cannot take over the logs: {why:#}")),
        }
    }

    pub fn logger(&self) -> Option<ProcessId> {
        self.pipes.as_ref()?.logger()
    }

    fn close_pipes(&mut self) {
        if let Some(pipes) = self.pipes.take() {
            pipes.close();
        }
    }

    pub fn start(&mut self, step: &PlannedStep) -> Event {
        self.are_inherited = step.has_guests();
        self.tree = None;
        let has_run = step.done_mark.as_ref().is_some_and(|mark| mark.exists());
        if has_run || matches!(step.program, Program::Nothing) {
            return Event::AlreadyDone;
        }
        match self.spawn(step) {
            Ok(child) => Event::Started(child),
            Err(why) => {
                self.close_pipes();
                Event::NotStarted(text::head(&text::inert(&format!("{why:#}")), 500).into())
            }
        }
    }

    fn spawn(&mut self, step: &PlannedStep) -> Result<ProcessId> {
        let streams = self.streams(step)?;
        // Bookkeeping is outside the run's limits, so that it can follow a run that passed them.
        let group = match &self.group {
            _ if step.is_bookkeeping() => None,
            Ok(group) => group.as_ref(),
            Err(why) => return Err(anyhow!("{why:#}")),
        };
        let command = self.command(step)?;
        let group = group.map(Group::entrance).transpose();
        let setting = Setting {
            group: group.context("cannot enter the run's control group")?,
            streams,
            mark: (&self.plan.lease).into(),
            pid_file: self.home.run_dir(self.plan.lease.run).pid_file().ok(),
        };
        let pid = linux::start_detached(&command, &setting)
            .with_context(|| format!("cannot run {:?}", command.get_program()))?;
        // It is ours and unreaped, so its pid cannot be anyone else's yet.
        Ok(ProcessId { pid, started: ProcessId::of(pid).map_or(0, |id| id.started) })
    }

    fn streams(&mut self, step: &PlannedStep) -> Result<[File; 3]> {
        const NOTHING: &str = "/dev/null";
        let adapted = self.adapt_brief(step).context("cannot write the agent's brief")?;
        let stdin = match &step.stdin {
            Some(file) => {
                File::open(adapted.as_ref().unwrap_or(file)).context("cannot open the brief")?
            }
            None => File::open(NOTHING)?,
        };
        let Some(logs) = step.logs else {
            let discard = || File::options().write(true).open(NOTHING);
            return Ok([stdin, discard()?, discard()?]);
        };
        let dir = self.home.run_dir(self.plan.lease.run);
        let (pipes, [stdout, stderr]) =
            Pipes::make(&dir, logs).context("cannot open the run's log")?;
        self.pipes = Some(pipes);
        Ok([stdin, stdout, stderr])
    }

    /// It waits for the worker's start, since the checkout may add to the brief.
    fn adapt_brief(&self, step: &PlannedStep) -> std::io::Result<Option<PathBuf>> {
        let dir = self.home.run_dir(self.plan.lease.run);
        let agent = self.plan.agent.as_ref().filter(|_| step.name == Step::Worker);
        let Some(agent) = agent else { return Ok(None) };
        let adapted = kb_agents::adapted_brief(agent.agent, &fs::read_to_string(dir.brief())?);
        let write = |text| fs::write(dir.adapted_brief(), text).map(|()| dir.adapted_brief());
        adapted.map(write).transpose()
    }

    fn command(&self, step: &PlannedStep) -> Result<Command> {
        let plan = self.plan;
        let mut command = match &step.program {
            Program::Job(job) => launch::command(self.home, *job, plan.lease.run)?,
            Program::Nothing => unreachable!("it needs no process"),
            Program::Command { template, values } => {
                let mut values = values.clone();
                if values.whole.contains_key("git_dir") && !step.is_wrapped {
                    values.set("git_dir", git::directories(&plan.workspace));
                }
                // The checkout may have added to it.
                if values.whole.contains_key("prompt") {
                    let brief = self.home.run_dir(plan.lease.run).brief();
                    values.set(
                        "prompt",
                        [std::fs::read_to_string(brief).context("cannot read the brief")?],
                    );
                }
                let words = template.fill(&values);
                ensure!(!words.is_empty(), "the run's plan has no {}", step.name);
                ensure!(
                    plan.workspace.is_dir(),
                    "the workspace {} is gone",
                    plan.workspace.display()
                );
                let mut command = Command::new(&words[0]);
                command.args(&words[1..]).current_dir(&plan.workspace);
                let unset = plan.unset_env.iter().map(String::as_str);
                for name in git::REPOSITORY_VARIABLES.iter().copied().chain(unset) {
                    command.env_remove(name);
                }
                if step.is_wrapped {
                    command.current_dir("/");
                    return Ok(command);
                }
                command
            }
        };
        command.envs(&plan.env);
        Ok(command)
    }

    /// Reaps every child that has ended. Returns the exit of the step's first process, once.
    pub fn reap(&mut self, state: &State) -> Option<Exit> {
        let mut exit = self.inherited.as_ref().and_then(Handle::exit);
        if exit.is_some() {
            self.inherited = None;
        }
        let is_killing = matches!(state.phase, Phase::Killing { .. });
        let awaited = if state.exit.is_none() { state.child.map(|child| child.pid) } else { None };
        self.has_children = loop {
            match linux::reap_child(is_killing) {
                Ok(Some(child)) => {
                    if self.pipes.as_mut().is_some_and(|pipes| pipes.note_end(child.pid)) {
                        continue;
                    }
                    self.cpu_micros += child.cpu_micros;
                    self.peak_memory = self.peak_memory.max(child.peak_memory);
                    if Some(child.pid) == awaited {
                        exit = Some(child.exit);
                    }
                }
                _ if (exit.is_some() || state.exit.is_some())
                    && self.pipes.as_ref().is_some_and(|pipes| !pipes.have_writers()) =>
                {
                    self.close_pipes()
                }
                Ok(None) => break true,
                Err(error) => break error != linux::NO_CHILDREN,
            }
        };
        self.pipes.iter_mut().for_each(Pipes::tend);
        exit
    }

    /// What this supervisor has seen the run's processes use.
    pub fn consumed(&self) -> Consumed {
        Consumed {
            cpu_seconds: Some(self.cpu_micros as f64 / 1e6),
            peak_memory: Some(self.peak_memory),
            out_of_memory: false,
        }
    }

    /// As of the last [`Processes::reap`]. A subreaper with no child has no
    /// descendant, which needs no look at `/proc`.
    pub fn are_gone(&mut self, ledger: &Ledger) -> bool {
        // A process outside the run may have been handed a pipe, and so keep the logger there.
        if self.pipes.is_some() && self.look_for_members(ledger).proves_gone() {
            self.close_pipes();
            self.reap(&ledger.state);
        }
        self.pipes.is_none()
            && !self.has_children
            && !ledger.groups.iter().any(Group::is_populated)
            && (!self.are_inherited || self.look_for_members(ledger).proves_gone())
    }

    /// Whether the step's last process may end with no signal to us, or its pipes have no logger.
    pub fn need_polling(&self, state: &State) -> bool {
        (state.exit.is_some() && (self.are_inherited || self.group().is_some()))
            || self
                .pipes
                .as_ref()
                .is_some_and(|pipes| pipes.logger().is_none() && pipes.have_writers())
    }

    pub fn census(&mut self, ledger: &Ledger) -> Vec<ProcessId> {
        self.look_for_members(ledger).members
    }

    fn look_for_members(&mut self, ledger: &Ledger) -> Census {
        let mut census = self.tree(ledger).census();
        census.members.retain(|member| Some(*member) != self.logger());
        census
    }

    pub fn terminate(&mut self, ledger: &Ledger) {
        self.signal(ledger, Handle::terminate);
    }

    /// Returns the pids that were still there.
    pub fn kill(&mut self, ledger: &Ledger) -> Vec<i32> {
        ledger.groups.iter().for_each(Group::kill);
        self.signal(ledger, Handle::kill)
    }

    /// One that cannot be opened now is tried again with the next SIGKILL.
    fn signal(&mut self, ledger: &Ledger, send: fn(&Handle)) -> Vec<i32> {
        let members = self.census(ledger);
        for member in &members {
            if let Ok(Some(handle)) = member.open() {
                send(&handle);
            }
        }
        members.iter().map(|member| member.pid).collect()
    }

    fn tree(&mut self, ledger: &Ledger) -> &mut Tree {
        let lease = &self.plan.lease;
        self.tree.get_or_insert_with(|| ledger::tree(lease, Some(ledger)).below_this_process())
    }
}
