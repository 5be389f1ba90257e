//! A guard rail for commands that nobody is there to approve. It runs nothing.
//!
//! It fails closed: what it cannot read is denied, and so is a grant that the
//! board cannot record.

mod danger;
mod hook;
mod judge;
mod shell;
mod wrappers;

pub use judge::script as judge_script;

use anyhow::Result;
use clap::Parser;
use hook::Decision;
use judge::Finding;
use kb_board::rules::notes;
use kb_board::{Agent, Lease, Via};
use kb_cli::{BoardArgs, LeaseArgs, Quiet, output};
use kb_config::Rules;
use kb_host::{Home, sandbox::door};
use serde_json::json;
use std::process::ExitCode;
use std::time::Duration;

const PATIENCE: Duration = Duration::from_secs(3);

const EXAMPLES: &str = "Examples:
  kb-approve -- git push --force || echo denied
  kb-approve -- sh -c 'make && rm -rf build'

It exits with 0 to allow and 1 to deny. As a hook it answers in the agent's own format.";

/// Decide whether a command may run unattended. A guard rail, not a sandbox.
#[derive(Parser)]
#[command(name = "kb-approve", version, after_help = EXAMPLES)]
pub struct Args {
    /// Be this agent's pre-tool hook: claude, codex, gemini, opencode, hermes or acp
    #[arg(long, value_name = "AGENT", value_parser = hook::agent, conflicts_with = "argv")]
    hook: Option<Agent>,
    /// Also deny every command that starts with none of these, for an agent with no such list of its own
    #[arg(long, value_name = "WORDS", allow_hyphen_values = true)]
    only: Vec<String>,
    /// The command to judge
    #[arg(last = true, required_unless_present = "hook", value_parser = kb_cli::input::lossy())]
    argv: Vec<String>,
    #[command(flatten)]
    lease: LeaseArgs,
    #[command(flatten)]
    board: BoardArgs,
}

pub fn main() -> ExitCode {
    kb_cli::run(|args: Args| {
        let Some(agent) = args.hook else {
            let decision = decide(&args, &shlex::try_join(args.argv.iter().map(String::as_str))?)?;
            let (verdict, reason) = match &decision {
                Decision::NoObjection => ("allow", None),
                Decision::Granted(reason) => ("allow", Some(reason)),
                Decision::Denied(reason) => ("deny", Some(reason)),
            };
            let printed = output::json([json!({"decision": verdict, "reason": reason})]);
            return if verdict == "deny" { Err(Quiet(1).into()) } else { printed };
        };
        let decision = hook::command().and_then(|script| {
            script.map_or(Ok(Decision::NoObjection), |script| decide(&args, &script))
        });
        output::json(hook::answer(
            agent,
            decision.unwrap_or_else(|why| Decision::Denied(format!("{why:#}"))),
        ))
    })
}

struct Policy {
    rules: Rules,
    auto_approve: bool,
}

/// A run's own files say what it started with, and need neither board nor config.
fn policy(home: &Home, lease: Option<&Lease>) -> Result<Policy> {
    let plan = match lease {
        Some(lease) => home.run_dir(lease.run).plan()?,
        None => None,
    };
    let (rules, limits) = match plan {
        Some(plan) if Some(&plan.lease) == lease => (plan.rules, plan.limits),
        _ => home.config().map(|config| (config.defaults.rules, config.defaults.limits))?,
    };
    Ok(Policy { rules, auto_approve: limits.auto_approve })
}

fn decide(args: &Args, script: &str) -> Result<Decision> {
    let home = args.board.home()?;
    let actor = args.lease.actor(&home, Via::CommandLine)?;
    let policy = policy(&home, actor.lease())?;
    let finding = judge::script(script, &policy.rules);
    // A sandbox bounds the harm, so only the user's own `deny` rules are left to keep.
    let is_denied = matches!(finding, Finding::Refused(_)) && !policy.rules.deny.is_empty();
    if door::is_call() && !is_denied {
        return Ok(Decision::NoObjection);
    }
    let (is_granted, reason, is_vouched_for) = match finding {
        Finding::Harmless => return Ok(unless_unlisted(args, script, &policy.rules)),
        Finding::Allowed { danger, is_all } => {
            (true, format!("{danger}, which `allow_dangerous` lists"), is_all)
        }
        Finding::Dangerous { danger, is_all } if policy.auto_approve => {
            (true, format!("{danger}, allowed once by `auto_approve`"), is_all)
        }
        Finding::Dangerous { danger: why, .. } | Finding::Refused(why) => (false, why, false),
    };
    let record = |tx: &kb_board::Tx| notes::approval(tx, is_granted, script, &reason, &actor);
    let recorded = home.open_within(PATIENCE).and_then(|mut board| board.write(record));
    Ok(match recorded {
        Err(why) if is_granted => Decision::Denied(format!("a grant must be recorded, but {why}")),
        _ if !is_granted => Decision::Denied(reason),
        _ if is_vouched_for => Decision::Granted(reason),
        _ => unless_unlisted(args, script, &policy.rules),
    })
}

fn unless_unlisted(args: &Args, script: &str, rules: &Rules) -> Decision {
    if args.only.is_empty() {
        return Decision::NoObjection;
    }
    judge::unlisted(script, &args.only, rules).map_or(Decision::NoObjection, Decision::Denied)
}
