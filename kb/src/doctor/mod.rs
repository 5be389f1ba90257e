//! `kb doctor`: why is nothing happening? It changes nothing.

mod files;
mod machine;

use crate::context::Context;
use anyhow::Result;
use kb_board::Error;
use kb_cli::{Quiet, output};
use kb_ops::needs::{Check, Finding, bad_config, problem, queue};

pub fn run(cx: &Context) -> Result<()> {
    let home = &cx.home;
    let mut findings = machine::disk(&cx.home);
    findings.extend(files::examine(home));
    let config = home.config().map_err(|why| findings.push(bad_config(why))).ok();
    findings.extend(config.iter().flat_map(|config| machine::programs(home, config)));
    findings.extend(config.iter().flat_map(machine::sandbox));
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
            Some(Error::Unavailable(_)) => (
                Check::Board,
                "wait for any run that it names; see that the database is up, writable and not locked",
            ),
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
