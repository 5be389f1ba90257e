//! `kb take`: a person works in a task's workspace, in the place of its worker.

mod parting;

use crate::context::Context;
use anyhow::{Context as _, Result};
use kb_board::{Actor, Outcome, TaskRef, Verdict, VerdictKind, invalid};
use kb_cli::{Quiet, output};
use kb_host::linux::{self, ProcessId};
use kb_ops::{Change, Client, Remark};
use kb_stages::take::{self, Takeover};
use parting::Parting;
use std::ffi::OsString;
use std::io::{IsTerminal, stdin};

pub const EXAMPLES: &str = "Examples:
  kb take 7                 # a shell; on exit, hand it back, complete it or block it
  kb take 7 --agent         # its conversation, in the agent's own interface
  kb take 7 -- cargo fmt    # exit code 0 hands it back, and any other blocks it";

#[derive(clap::Args)]
pub struct Take {
    /// The task, by id or key
    task: TaskRef,
    /// Open its conversation in the agent's own interface
    #[arg(long, conflicts_with = "command")]
    agent: bool,
    /// A command to run in place of a shell
    #[arg(last = true)]
    command: Vec<OsString>,
}

impl Take {
    /// With a shell.
    pub fn of(task: TaskRef) -> Self {
        Self { task, agent: false, command: Vec::new() }
    }

    pub fn run(self, cx: &Context) -> Result<()> {
        let argv = self.argv(cx)?;
        let takeover = take::take(&cx.home, &self.task, &cx.actor, Some(ProcessId::own()?))?;
        let Takeover { run, plan } = &takeover;
        let asks = self.command.is_empty() && stdin().is_terminal();
        if asks {
            let sandbox = if plan.sandbox.is_some() { ", inside its sandbox" } else { "" };
            output::say(format_args!(
                "task {} is yours, in {}{sandbox}; what you start there stops when you leave",
                run.task,
                plan.workspace.display()
            ));
        }
        let mut command = takeover.command(&cx.home, &argv)?;
        let status = linux::despite_the_keyboard(|| command.status());
        let status =
            status.with_context(|| format!("cannot run {:?}; the task is handed back", argv[0]))?;

        let mut board = cx.home.open()?;
        let now = take::follow(&cx.home, &mut board, run, || true)?;
        if now.is_open() && now.verdict.is_none() && now.request.is_none() {
            let parting = if asks { Parting::ask()? } else { Parting::after(&argv, status) };
            part(cx, &takeover, parting)?;
        }
        if take::follow(&cx.home, &mut board, run, || true)?.verdict.is_some() {
            cx.home.run_dir(run.id).dismiss_stand_in();
        }
        let ended = take::follow(&cx.home, &mut board, run, || false)?;
        cx.print_ids([run.task].into_iter())?;
        if ended.outcome.is_some_and(Outcome::is_failure) {
            anyhow::bail!("{}", ended.error.unwrap_or_default());
        }
        if asks || status.success() { Ok(()) } else { Err(Quiet(1).into()) }
    }

    /// It is settled before the worker is stopped.
    fn argv(&self, cx: &Context) -> Result<Vec<OsString>> {
        if !self.command.is_empty() {
            return Ok(self.command.clone());
        }
        if !self.agent {
            return Ok(vec![
                std::env::var_os("SHELL").filter(|shell| !shell.is_empty()).unwrap_or("sh".into()),
            ]);
        }
        let runs = cx.home.open()?.read(|tx| tx.runs(cx.look_up_id(tx, &self.task)?))?;
        let last =
            runs.into_iter().rev().find_map(|run| run.profile.zip(run.usage.conversation_id));
        let (name, conversation) = last.ok_or_else(|| {
            invalid!("{} has had no conversation with an agent; leave out --agent", self.task)
        })?;
        let argv = cx
            .home
            .config()?
            .profiles
            .get(&name)
            .and_then(|profile| profile.interactive(&conversation));
        let argv = argv.ok_or_else(|| {
            invalid!("[profile.{name}] has no `interactive` command to open a conversation with")
        })?;
        Ok(argv.into_iter().map(Into::into).collect())
    }
}

fn part(cx: &Context, takeover: &Takeover, parting: Parting) -> Result<()> {
    let task = TaskRef::Id(takeover.run.task);
    let verdict = match parting {
        Parting::Complete(summary) => Verdict::new(
            VerdictKind::Completed,
            summary.or(Some(format!("Finished by {}.", cx.actor.name()))),
        ),
        Parting::Block(reason) => Verdict::new(VerdictKind::Blocked, Some(reason)),
        Parting::HandBack(note) => {
            if let Some(body) = note {
                cx.comment(std::slice::from_ref(&task), Remark { body, ..Remark::default() })?;
            }
            return cx.change_one(task, Change::Release).map(drop);
        }
    };
    // With the run's lease, a verdict is kept even if the board is busy.
    Client { home: cx.home.clone(), actor: Actor::run(takeover.run.lease()) }
        .give_verdict(None, verdict)
        .map(drop)
}
