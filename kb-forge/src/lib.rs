//! Makes one pass over each repository's forge: issues become tasks, and pull requests are seen through.
//!
//! A pass may be killed at any point, or lose any answer. So it never writes to the forge on the
//! strength of its own memory: each request and comment of kb's can be recognised there, and the
//! pass looks for it just before it would make it.

mod address;
mod api;
mod failure;
mod forge;
mod hold;
mod issues;
mod line;
mod marks;
mod pass;
mod requests;
mod visit;

pub use line::Line;

use clap::Parser;
use kb_board::invalid;
use kb_cli::{BoardArgs, Quiet, output};
use kb_host::passes::repos_with_a_forge;
use std::path::PathBuf;
use std::process::ExitCode;

const EXAMPLE: &str = r#"Example, in config.toml:
  [repo.shop]
  path = "~/shop"
  land = "main"
  label = "kb"
  assignee = "claude"
and then:
  kb-forge"#;

/// Turn labelled issues into tasks, and see their pull requests through to the merge.
///
/// It makes one pass, and prints what it has changed. The tick starts a pass
/// whenever one is due, so run this only to have one at once.
#[derive(Parser)]
#[command(name = "kb-forge", version, after_help = EXAMPLE)]
pub struct Args {
    /// Only this repository of the config
    #[arg(long, value_name = "NAME")]
    repo: Option<String>,
    /// For the tick: only the repository at this path, whose lock is on stdin
    #[arg(long, hide = true, conflicts_with = "repo")]
    due: Option<PathBuf>,
    #[command(flatten)]
    board: BoardArgs,
}

pub fn main() -> ExitCode {
    kb_cli::run(|args: Args| {
        let (home, mut board) = args.board.open()?;
        let config = home.config()?;
        if let Some(repo) = &args.due {
            return pass::make(&home, &config, repo).map(drop);
        }
        if output::is_in_run() {
            return Err(invalid!("a run cannot speak to the forge; kb does that for it").into());
        }
        let mut repos = board.read(|tx| repos_with_a_forge(tx, Some(&config)))?;
        if let Some(name) = &args.repo {
            let wanted = &config.repo_named(name)?.path;
            repos.retain(|repo| repo == wanted);
        }
        if repos.is_empty() {
            output::say("there is no `label` in config.toml to look for, and no open pull request");
        }
        let mut has_failed = false;
        for repo in repos {
            let lock = home.forge_lock(&repo)?;
            lock.lock()?;
            has_failed |= !pass::make(&home, &config, &repo)?;
        }
        if has_failed { Err(Quiet(1).into()) } else { Ok(()) }
    })
}
