//! The board as MCP tools, over stdin and stdout.
//!
//! Each tool calls what the command of its name calls, with the same lease, so
//! the same rules hold. A refusal is a tool result, which the model can read.

mod delegate;
mod params;
mod streams;
mod tools;

use clap::Parser;
use kb_board::rules::access::{Action, authorize};
use kb_board::{Error, Tx, Via};
use kb_cli::{BoardArgs, LeaseArgs};
use kb_ops::Client;
use rmcp::ServiceExt;
use std::process::ExitCode;

/// Serve the board to an agent, as an MCP server on stdin and stdout.
///
/// Inside a run it acts as that run. Outside one it acts as you.
#[derive(Parser)]
#[command(
    name = "kb-mcp",
    version,
    after_help = "Example:\n  claude mcp add kb -- kb-mcp --board nightly"
)]
pub struct Args {
    /// Outside a run: let the agent add tasks with a `command` or `verify`
    #[arg(long)]
    allow_commands: bool,
    #[command(flatten)]
    board: BoardArgs,
    #[command(flatten)]
    lease: LeaseArgs,
}

pub fn main() -> ExitCode {
    kb_cli::run(|args: Args| {
        let via = Via::Mcp { allow_commands: args.allow_commands };
        let home = args.board.home()?;
        let client = Client { actor: args.lease.actor(&home, via)?, home };
        let may_delegate = |tx: &Tx| {
            authorize(tx, &args.lease.marked_actor(&client.home, tx, via)?, Action::Delegate, None)
        };
        let answer = client.home.open().and_then(|mut board| board.read(may_delegate));
        let server = tools::Server::new(client, matches!(answer, Err(Error::Forbidden(_))));
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let limits = streams::Limits::default();
        let serve = async { Ok(server.serve(limits.streams()).await?.waiting().await.map(drop)?) };
        let served = runtime.block_on(async {
            tokio::select! {
                served = serve => served,
                refusal = limits.refusal() => Err(refusal.into()),
            }
        });
        // A thread may still be blocked on stdin.
        runtime.shutdown_background();
        served
    })
}
