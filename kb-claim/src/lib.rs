//! Leases ready tasks, for `kb-spawn` or for whoever works by hand.

use anyhow::Result;
use clap::Parser;
use kb_board::rules::{claim::Claimer, hosts};
use kb_board::time::Window;
use kb_board::{Board, Host, Run, Task, TaskId, TaskRef, invalid};
use kb_cli::input;
use kb_cli::stage::{self, Lines, StageArgs};
use serde_json::{Value, json};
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
        let (config, host) = (home.config()?, home.host_id()?);
        let claimer = Claimer {
            policy: &config.policy(),
            host: &host,
            assignee: args.assignee.as_deref(),
            tenant: args.tenant.as_deref(),
        };
        let (dry_run, most) = (args.stage.dry_run || args.explain, args.max.unwrap_or(usize::MAX));
        stage::report(dry_run, |lines| {
            if args.manual {
                manual(&mut board, claimer, &args, lines)
            } else if args.explain {
                explain(&mut board, claimer, lines)
            } else if dry_run {
                lines.extend(
                    board.read(|tx| claimer.choose(tx, most))?.iter().map(|task| foreseen(task.id)),
                );
                Ok(())
            } else {
                claim(&mut board, claimer, &home.host(&config)?, most, lines)
            }
        })
    })
}

/// Looks before it locks, so that an idle tick writes nothing and waits for nobody.
pub fn claim(
    board: &mut Board,
    claimer: Claimer,
    me: &Host,
    most: usize,
    lines: &mut Lines,
) -> Result<()> {
    let (is_due, chosen) =
        board.read(|tx| Ok((hosts::is_due(tx, me)?, claimer.choose(tx, most.min(1))?)))?;
    if is_due {
        board.write_one_unsynced(|tx| hosts::note_tick(tx, me))?;
    }
    if !chosen.is_empty() {
        lines.extend(board.claim(|tx| claimer.claim(tx, most))?.iter().map(claimed));
    }
    Ok(())
}

fn explain(board: &mut Board, claimer: Claimer, lines: &mut Lines) -> Result<()> {
    lines.extend(board.read(|tx| claimer.explain(tx))?.into_iter().map(
        |(task, skip)| match skip {
            None => foreseen(task),
            Some(skip) => json!({
                "kind": "skipped", "task": task,
                "reason": skip.reason, "detail": skip.detail, "until": skip.until,
            }),
        },
    ));
    Ok(())
}

fn manual(board: &mut Board, claimer: Claimer, args: &Args, lines: &mut Lines) -> Result<()> {
    let names = input::task_refs(args.task.as_slice())?;
    let name: Option<&TaskRef> = match (&names[..], &args.task) {
        ([], Some(_)) => return Ok(()),
        ([] | [_], _) => names.first(),
        _ => {
            return Err(invalid!("--manual takes one task, and stdin names {}", names.len()).into());
        }
    };
    lines.extend(match args.stage.dry_run {
        true => board.read(|tx| claimer.choose_manual(tx, name))?.map(|task| foreseen(task.id)),
        false => board.write(|tx| claimer.claim_manual(tx, name, args.ttl))?.as_ref().map(claimed),
    });
    Ok(())
}

fn claimed((task, run): &(Task, Run)) -> Value {
    json!({
        "kind": "claimed", "task": task.id, "run": run.id, "lease": run.lease(),
        "title": task.title, "profile": run.profile, "attempt": run.attempt, "expires_at": run.expires_at,
    })
}

fn foreseen(task: TaskId) -> Value {
    json!({"kind": "claimed", "task": task})
}
