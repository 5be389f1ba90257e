//! Taking a task over: a claim and a spawn for a person, outside any tick.

use crate::spawn::{self, Call};
use crate::supervisors;
use anyhow::{Context, Result, bail};
use kb_board::rules::claim::{Claimer, Taken};
use kb_board::rules::lease;
use kb_board::{Actor, Board, Run, TaskRef};
use kb_host::linux::{self, ProcessId};
use kb_host::plan::Plan;
use kb_host::{Home, git, launch};
use std::ffi::OsString;
use std::process::Command;

/// A run whose workspace is ready for its person.
pub struct Takeover {
    pub run: Run,
    pub plan: Plan,
}

/// Stops the task's worker if it has one. The takeover ends with `caller`, or with none when a person ends it.
pub fn take(
    home: &Home,
    name: &TaskRef,
    by: &Actor,
    caller: Option<ProcessId>,
) -> Result<Takeover> {
    let board = &mut home.open()?;
    let (policy, host) = (home.config()?.policy(), home.host_id()?);
    let claimer = Claimer { policy: &policy, host: &host, assignee: None, tenant: None };
    let run = loop {
        match board.write(|tx| claimer.take_over(tx, name, by))? {
            Taken::Mine(run) => break run,
            Taken::Stopping(run) => {
                home.wake_pipe(run.id).wake();
                follow(home, board, &run, || false)?;
            }
        }
    };
    spawn::spawn_one(home, board, &run, caller.map(|caller| Call { caller, env: None }).as_ref())?;
    let dir = home.run_dir(run.id);
    let run = follow(home, board, &run, || dir.has_stand_in())?;
    if !run.is_open() {
        bail!(
            "the workspace of task {} could not be made ready: {}",
            run.task,
            run.error.unwrap_or_default()
        );
    }
    Ok(Takeover { run, plan: dir.plan()?.context("the run has no plan")? })
}

/// Waits until the run has closed, or `is_enough`. It needs no tick, even if the run loses its supervisor.
pub fn follow(
    home: &Home,
    board: &mut Board,
    run: &Run,
    is_enough: impl Fn() -> bool,
) -> Result<Run> {
    let (changes, host) = (home.changes(), home.host_id()?);
    loop {
        let run = board.read(|tx| lease::run_of(tx, &run.lease()))?;
        if !run.is_open() || is_enough() {
            return Ok(run);
        }
        if run.is_supervised() && home.has(&run, &host)? && home.is_orphan(run.id) {
            supervisors::adopt(home, &[run.id])?;
        }
        changes.wait();
    }
}

impl Takeover {
    /// `argv` as one of the run's processes: in its workspace and its sandbox, and stopped when it ends.
    pub fn command(&self, home: &Home, argv: &[OsString]) -> Result<Command> {
        let Plan { lease, workspace, env, unset_env, .. } = &self.plan;
        let is_confined = self.plan.sandbox.is_some();
        let wrapper = if is_confined {
            launch::sandbox(home, lease.run, launch::Part::Worker, None)?
        } else {
            Vec::new()
        };
        let words: Vec<OsString> =
            wrapper.into_iter().map(Into::into).chain(argv.iter().cloned()).collect();
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]);
        let unset = unset_env.iter().map(String::as_str);
        for name in
            launch::RUN_VARIABLES.iter().chain(git::REPOSITORY_VARIABLES).copied().chain(unset)
        {
            command.env_remove(name);
        }
        if is_confined {
            command.current_dir("/");
        } else {
            command.current_dir(workspace).envs(env);
        }
        linux::with_mark(&mut command, lease.into());
        Ok(command)
    }

    /// For a front end that has no terminal to open a shell in.
    pub fn directions(&self, home: &Home) -> String {
        let mut text =
            format!("Task {} is yours, in {}.", self.run.task, self.plan.workspace.display());
        if self.plan.sandbox.is_some() {
            let shell = home.command(format_args!("take {}", self.run.task));
            text += &format!(
                " A sandboxed worker wrote what is there, so only edit it. To run anything, hand it back and use `{shell}`."
            );
        }
        text
    }
}
