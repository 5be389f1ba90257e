//! `kb doctor`: why is nothing happening? It changes no task.

mod files;
mod machine;
pub mod repos;

use crate::context::Context;
use crate::rehearsing;
use anyhow::Result;
use kb_board::Error;
use kb_cli::{Quiet, output};
use kb_ops::needs::{Check, Finding, bad_config, problem, queue};

#[derive(clap::Args)]
pub struct Doctor {
    /// Also run each repository's setup and check on its target, in a clone
    #[arg(long)]
    rehearse: bool,
}

pub fn in_words(found: &Finding) -> String {
    let level = if found.problem { "problem" } else { "note" };
    format!("{level}: {}\n  fix: {}", found.finding, found.fix)
}

pub fn run(cx: &Context, Doctor { rehearse }: Doctor) -> Result<()> {
    let home = &cx.home;
    let mut findings = machine::disk(&cx.home);
    findings.extend(files::examine(home));
    let config = home.config().map_err(|why| findings.push(bad_config(why))).ok();
    findings.extend(config.iter().flat_map(|config| machine::programs(home, config)));
    findings.extend(config.iter().flat_map(machine::sandbox));
    findings.extend(config.iter().flat_map(repos::examine));
    let mut examine = || -> Result<()> {
        let mut board = home.open()?;
        let restore = "stop the ticks, and restore board.db from a backup";
        findings.extend(
            board.faults()?.into_iter().map(|fault| problem(Check::Integrity, fault, restore)),
        );
        if let Some(config) = &config {
            for repo in config.repos.iter().filter(|_| rehearse) {
                match rehearsing::rehearse(cx, config, repo) {
                    Ok(rehearsal) => findings.extend(rehearsal.findings),
                    Err(why) => findings.push(problem(
                        Check::Rehearsal,
                        format_args!("{} cannot be cloned: {why:#}", repo.label()),
                        "do as that says",
                    )),
                }
            }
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
        cx.print(found, in_words(found))?;
    }
    if findings.iter().any(|found| found.problem) {
        return Err(Quiet(1).into());
    }
    output::say("no problem found");
    Ok(())
}
