//! A function call made of runs: hand out pieces, wait, and print every result.
//!
//! Each child is an ordinary run with its own supervisor, which watches this
//! process and stops the child if it goes. Nothing here needs a tick.

mod batch;
mod entry;
mod request;
mod stale;

pub use {entry::Results, request::Request};

use clap::Parser;
use kb_board::rules::access::{Action, authorize};
use kb_board::time::Window;
use kb_board::{Role, Toolset, Via};
use kb_cli::{BoardArgs, LeaseArgs, output};
use std::{num::NonZeroU32, path::PathBuf, process::ExitCode};

const EXAMPLES: &str = r#"Examples:
  kb-delegate --profile coder --goal "Find why test_parse is slow" --context "It began at commit 4f2a"
  echo '{"toolsets": ["file"], "tasks": [{"goal": "Review a.rs"}, {"goal": "Review b.rs"}]}' | kb-delegate -

A child that fails is an entry in the results, and the exit code is still 0."#;

/// Hand out pieces of work, wait, and print all their results.
#[derive(Parser)]
#[command(name = "kb-delegate", version, after_help = EXAMPLES)]
pub struct Args {
    /// Read the call from stdin, as JSON; the flags are then its defaults
    #[arg(value_name = "-", value_parser = ["-"], hide_possible_values = true)]
    stdin: Option<String>,
    /// What the child should do
    #[arg(long, allow_hyphen_values = true)]
    goal: Option<String>,
    /// All that it needs to know, since it sees nothing of your conversation
    #[arg(long, allow_hyphen_values = true)]
    context: Option<String>,
    /// Any of terminal, file and web [default: all that you have]
    #[arg(long, value_delimiter = ',')]
    toolsets: Option<Vec<Toolset>>,
    /// leaf, or orchestrator to let it delegate in turn [default: leaf]
    #[arg(long)]
    role: Option<Role>,
    /// How many turns it may take
    #[arg(long, value_name = "N")]
    max_iterations: Option<NonZeroU32>,
    /// The profile that does it [default: yours]
    #[arg(long)]
    profile: Option<String>,
    /// The model that it should use [default: yours]
    #[arg(long)]
    model: Option<String>,
    /// Hard limit on each child [default: the profile's max_runtime]
    #[arg(long, value_name = "DURATION")]
    timeout: Option<Window>,
    /// A file that you have read, to be told if it changes; may be repeated
    #[arg(long = "read-file", alias = "read-files", value_name = "FILE")]
    read_files: Option<Vec<PathBuf>>,
    /// Give it a git clone and branch of its own, from this directory's commit
    #[arg(long)]
    worktree: bool,
    #[command(flatten)]
    lease: LeaseArgs,
    #[command(flatten)]
    board: BoardArgs,
}

pub fn main() -> ExitCode {
    kb_cli::run(|args: Args| {
        let flags = Request {
            goal: args.goal,
            context: args.context,
            toolsets: args.toolsets,
            role: args.role,
            max_iterations: args.max_iterations,
            profile: args.profile,
            model: args.model,
            timeout: args.timeout,
            read_files: args.read_files,
            worktree: args.worktree.then_some(true),
            tasks: None,
        };
        let request = if args.stdin.is_some() { Request::from_stdin()?.or(&flags) } else { flags };
        let (home, mut board) = args.board.open()?;
        let (actor, parent) = board.read(|tx| {
            let actor = args.lease.marked_actor(&home, tx, Via::CommandLine)?;
            let parent = authorize(tx, &actor, Action::Delegate, None)?;
            Ok((actor, parent))
        })?;
        let config = home.config()?;
        let children = request.into_children(&config, parent.as_ref())?;
        if let Some(warning) = config.delegation.warning() {
            output::say(warning);
        }

        let results = batch::Batch::new(&home, board, &config, actor, parent, children)?.run();
        output::json([Results { results }])
    })
}
