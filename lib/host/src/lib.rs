//! This machine: the board's directory, run files, processes and workspaces.

mod agent_log;
mod database;
mod fetch;
pub mod git;
mod home;
pub mod launch;
pub mod linux;
pub mod plan;
mod run_dir;
pub mod wake;
pub mod workspace;

pub use agent_log::AgentLog;
pub use home::{Home, private_dir};
pub use run_dir::{JsonFile, RunDir, Stream};

use std::io;

/// Turns "no such file" into `None`, and leaves other errors.
pub fn if_exists<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}
