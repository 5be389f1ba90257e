//! What the five stages of a tick share.
//!
//! A stage starts its job only when its stdin has ended, which is what makes a
//! pipe run the stages in order.

use crate::{BoardArgs, output};
use anyhow::Result;
use kb_board::{Board, Run, Status};
use kb_host::Home;
use serde_json::{Value, json};
use std::io::{self, IsTerminal, Read};

pub const EXAMPLE: &str =
    "Example, one tick:\n  kb-reap | kb-reclaim | kb-promote | kb-claim | kb-spawn";

#[derive(clap::Args)]
pub struct StageArgs {
    /// Say what would be done, and write nothing
    #[arg(long)]
    pub dry_run: bool,
    #[command(flatten)]
    pub board: BoardArgs,
}

impl StageArgs {
    /// Opens the board while the earlier stages work, and then calls `wait`.
    /// A failure is reported only after that, when they may have made the board.
    pub fn open_before<T>(
        &self,
        wait: impl FnOnce() -> Result<T>,
    ) -> Result<(T, Result<(Home, Board)>)> {
        let open = || self.board.open();
        let early = open();
        let waited = wait()?;
        Ok((
            waited,
            early.or_else(|error| if crate::code_of(&error) == 2 { open() } else { Err(error) }),
        ))
    }

    /// For a stage that only passes the earlier lines on.
    pub fn open_in_turn(&self) -> Result<(Home, Board)> {
        self.open_before(|| output::bytes(&upstream()?))?.1
    }
}

/// What a stage did. Lines stand even if the stage then fails.
pub type Lines = Vec<Value>;

/// All that the earlier stages printed; nothing if stdin is a terminal.
pub fn upstream() -> Result<Vec<u8>> {
    let mut report = Vec::new();
    if !io::stdin().is_terminal() {
        io::stdin().read_to_end(&mut report)?;
    }
    if report.last().is_some_and(|&last| last != b'\n') {
        report.push(b'\n');
    }
    Ok(report)
}

/// Does a stage's job and prints its lines, marked if it is a dry run.
pub fn report(dry_run: bool, job: impl FnOnce(&mut Lines) -> Result<()>) -> Result<()> {
    let mut lines = Lines::new();
    let result = job(&mut lines);
    if dry_run {
        lines.iter_mut().for_each(|line| line["dry_run"] = true.into());
    }
    result.and(output::json(lines))
}

/// The line for a run that a stage closed.
pub fn closed(kind: &str, run: &Run, status: Status) -> Value {
    json!({
        "kind": kind, "task": run.task, "run": run.id,
        "outcome": run.outcome, "cause": run.cause, "error": run.error, "status": status,
    })
}
