//! `kb doctor`: why is nothing happening? It changes nothing.

mod files;
mod machine;
mod queue;

use crate::context::Context;
use anyhow::Result;
use kb_board::Error;
use kb_cli::{Quiet, output};
use schemars::JsonSchema;
use serde::Serialize;

kb_board::names! {
    pub enum Check {
        Integrity = "integrity",
        Board = "board",
        Config = "config",
        Command = "command",
        NetworkFileSystem = "network_file_system",
        LowDisk = "low_disk",
        NoTick = "no_tick",
        Paused = "paused",
        Unclaimable = "unclaimable",
        Stranded = "stranded",
Landing = "landing",
Sandbox = "sandbox",
        Sink = "sink",
        Locked = "locked",
        Copy = "copy",
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Finding {
    pub check: Check,
    /// False for what is worth knowing but needs nobody.
    problem: bool,
    pub finding: String,
    pub fix: String,
}

fn problem(check: Check, finding: impl ToString, fix: impl ToString) -> Finding {
    Finding { check, problem: true, finding: finding.to_string(), fix: fix.to_string() }
}

impl Finding {
    fn harmless(self) -> Self {
        Self { problem: false, ..self }
    }
}

/// The part that is quick, for the morning report.
pub fn queue_problems(home: &kb_host::Home) -> Result<Vec<Finding>> {
    let (config, host) = match home.config() {
        Ok(config) => (config, home.host_id()?),
        Err(why) => return Ok(vec![bad_config(why)]),
    };
    let findings = home.open()?.read(|tx| queue::examine(tx, home, &config, &host))?;
    Ok(findings.into_iter().filter(|found| found.problem).collect())
}

fn bad_config(why: Error) -> Finding {
    problem(Check::Config, why, "correct that line; until then nothing is claimed")
}

pub fn run(cx: &Context) -> Result<()> {
    let home = &cx.home;
    let mut findings = machine::disk(&cx.home);
    findings.extend(files::examine(home));
    let config = home.config().map_err(|why| findings.push(bad_config(why))).ok();
    findings.extend(config.iter().flat_map(|config| machine::programs(home, config)));
    findings.extend(config.iter().flat_map(|config| machine::sandbox(home, config)));
    let mut examine = || -> Result<()> {
        let mut board = home.open()?;
        let restore = "stop the ticks, and restore board.db from a backup";
        findings.extend(
            board.faults()?.into_iter().map(|fault| problem(Check::Integrity, fault, restore)),
        );
        if let Some(config) = &config {
            let host = home.host_id()?;
            findings.extend(board.read(|tx| queue::examine(tx, home, config, &host))?);
        }
        Ok(())
    };
    if let Err(error) = examine() {
        let (check, fix) = match error.downcast_ref() {
            Some(Error::Unusable(_) | Error::Impossible(_)) => {
                (Check::Integrity, "do as that says; no tool can use the board until then")
            }
            Some(Error::Unavailable(_)) => {
                (Check::Board, "see that the database is up, writable and not locked")
            }
            _ => (Check::Board, "do as that says"),
        };
        findings.push(problem(check, format_args!("{error:#}"), fix));
    }
    for found in &findings {
        let level = if found.problem { "problem" } else { "note" };
        cx.print(found, format_args!("{level}: {}\n  fix: {}", found.finding, found.fix))?;
    }
    if findings.iter().any(|found| found.problem) {
        return Err(Quiet(1).into());
    }
    output::say("no problem found");
    Ok(())
}
