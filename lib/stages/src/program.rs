//! What a stage needs in order to be a program in a pipe.
//!
//! A stage starts its job only when its stdin has ended, which is what makes a
//! pipe run the stages in order.

use crate::{Line, Printed};
use anyhow::Result;
use kb_board::{Board, bounds};
use kb_cli::{BoardArgs, output};
use kb_host::Home;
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
        let early = self.board.open();
        let waited = wait()?;
        let opened = match early {
            Err(error) if kb_cli::code_of(&error) == 2 => self.board.open(),
            early => early,
        };
        Ok((waited, opened))
    }

    /// For a stage that only passes the earlier lines on.
    pub fn open_in_turn(&self) -> Result<(Home, Board)> {
        self.open_before(|| output::bytes(&upstream()?))?.1
    }
}

/// All that the earlier stages printed; nothing if stdin is a terminal.
pub fn upstream() -> Result<Vec<u8>> {
    let mut report = Vec::new();
    if !io::stdin().is_terminal() {
        io::stdin().take(bounds::TICK_OUTPUT as u64 + 1).read_to_end(&mut report)?;
    }
    bounds::check("stdin", report.len(), bounds::TICK_OUTPUT)?;
    if report.last().is_some_and(|&last| last != b'\n') {
        report.push(b'\n');
    }
    Ok(report)
}

/// Does a stage's job and prints its lines, marked if it is a dry run.
pub fn report(dry_run: bool, job: impl FnOnce(&mut Vec<Line>) -> Result<()>) -> Result<()> {
    let mut lines = Vec::new();
    let result = job(&mut lines);
    result.and(output::json(lines.into_iter().map(|line| Printed { line, dry_run })))
}
