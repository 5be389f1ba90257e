//! The command line.

use clap::Parser;
use std::ffi::OsString;
use std::path::PathBuf;

const EXAMPLE: &str = "Example:
  echo 'Fix the typos' | kb-acp --allow 'git commit' -- opencode acp

In a profile, agent = \"acp\" puts it before the `command`.";

/// Have an Agent Client Protocol agent do the prompt on stdin, and print what it does as JSON Lines.
#[derive(Parser)]
#[command(name = "kb-acp", version, after_help = EXAMPLE)]
pub struct Args {
    /// Let it run the commands that start with these words; may be repeated
    #[arg(long, value_name = "WORDS", allow_hyphen_values = true)]
    pub allow: Vec<String>,
    /// Grant all that it asks for, but what kb-approve denies
    #[arg(long)]
    pub unrestricted: bool,
    /// Let it read this folder, beside the current one; may be repeated
    #[arg(long, value_name = "DIR")]
    pub readable: Vec<PathBuf>,
    /// One of the models that it offers
    #[arg(long, allow_hyphen_values = true)]
    pub model: Option<String>,
    /// Carry on this conversation, if it can
    #[arg(long, value_name = "ID")]
    pub resume: Option<String>,
    /// What that conversation has cost so far
    #[arg(long, value_name = "DOLLARS", default_value = "0")]
    pub spent: f64,
    /// The command that starts the agent
    #[arg(last = true, required = true)]
    pub command: Vec<OsString>,
}
