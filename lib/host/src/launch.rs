//! The command line of `kb-supervise`.

use crate::{Home, plan::RUN_VARIABLES};
use anyhow::{Context, Result};
use kb_board::RunId;
use std::path::PathBuf;
use std::process::{Command, Stdio};

kb_board::names! {
    /// What `kb-supervise` is started for.
    pub enum Job { Start = "start", Adopt = "adopt", Checkout = "checkout", Snapshot = "snapshot" }
}

/// The folder of the kb tools. It stays right when an upgrade replaces them.
pub fn tools_dir() -> Result<PathBuf> {
    let program = std::env::current_exe().context("cannot find the kb tools")?;
    Ok(program.parent().unwrap_or(&program).to_owned())
}

pub fn command(home: &Home, job: Job, run: RunId) -> Result<Command> {
    let mut command = Command::new(tools_dir()?.join("kb-supervise"));
    command.args([job.as_str(), &run.to_string()]).arg(home.path());
    command.current_dir("/").stdin(Stdio::null());
    for name in RUN_VARIABLES {
        command.env_remove(name);
    }
    Ok(command)
}
