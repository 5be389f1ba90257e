//! The claim stage, as a program.

use anyhow::Result;
use clap::Parser;
use kb_board::rules::claim::Claimer;
use kb_board::time::Window;
use kb_board::{Board, invalid};
use kb_cli::input;
use kb_stages::program::{self, StageArgs};
use kb_stages::{Line, claim};
use std::process::ExitCode;

const EXAMPLES: &str = "Examples:
  kb-reap | kb-reclaim | kb-promote | kb-claim | kb-spawn
  kb-claim --explain </dev/null
  export KB_LEASE=$(kb-claim --manual --assignee bob | jq -r .lease)";

/// Lease ready tasks: highest priority first, then oldest, up to the free slots.
#[derive(Parser)]
#[command(name = "kb-claim", version, after_help = EXAMPLES)]
pub struct Args {
    /// With --manual: the task to take, by id or key, or - for one on stdin
    #[arg(requires = "manual")]
    task: Option<String>,
    /// Take one task to do yourself; it needs no profile and no slot
    #[arg(long, conflicts_with_all = ["explain", "max"])]
    manual: bool,
    /// With --manual: how long the lease lasts without a heartbeat
    #[arg(long, requires = "manual", value_name = "DURATION")]
    ttl: Option<Window>,
    /// Only this assignee's tasks
    #[arg(long)]
    assignee: Option<String>,
    /// Only this tenant's tasks
    #[arg(long)]
    tenant: Option<String>,
    /// Claim at most this many
    #[arg(long, value_name = "N", conflicts_with = "explain")]
    max: Option<usize>,
    /// A dry run that also says why each ready task is passed over
    #[arg(long)]
    explain: bool,
    #[command(flatten)]
    stage: StageArgs,
}

pub fn main() -> ExitCode {
    kb_cli::run(|args: Args| {
        let (home, mut board) =
            if args.manual { args.stage.board.open()? } else { args.stage.open_in_turn()? };
        let config = home.config()?;
        let host = home.host_id()?;
        let claimer = Claimer {
            policy: &config.policy(),
            host: &host,
            assignee: args.assignee.as_deref(),
            tenant: args.tenant.as_deref(),
        };
        let dry_run = args.stage.dry_run || args.explain;
        if !dry_run {
            home.lift_holds(kb_host::LONGEST_HOLD);
        }
        let most = args.max.unwrap_or(usize::MAX);
        program::report(dry_run, |lines| {
            *lines = if args.manual {
                manual(&mut board, claimer, &args)?.into_iter().collect()
            } else if args.explain {
                claim::explain(&mut board, claimer)?
            } else if dry_run {
                claim::foresee(&mut board, claimer, most)?
            } else {
                claim::claim(&mut board, claimer, &home.host(&config)?, most)?
            };
            Ok(())
        })
    })
}

fn manual(board: &mut Board, claimer: Claimer, args: &Args) -> Result<Option<Line>> {
    let names = input::task_refs(args.task.as_slice())?;
    if names.len() > 1 {
        return Err(invalid!("--manual takes one task, and stdin names {}", names.len()).into());
    }
    if args.task.is_some() && names.is_empty() {
        return Ok(None);
    }
    if args.stage.dry_run {
        claim::foresee_manual(board, claimer, names.first())
    } else {
        claim::claim_manual(board, claimer, names.first(), args.ttl)
    }
}
