//! This machine: the board's directory, run files, processes and workspaces.

mod agent_log;
mod beneath;
mod database;
mod fetch;
mod files;
pub mod git;
mod home;
mod json_file;
pub mod launch;
pub mod ledger;
pub mod linux;
mod ownership;
pub mod paths;
pub mod plan;
mod removal;
mod run_dir;
pub mod sandbox;
mod secrets;
pub mod setup_mark;
mod stand_in;
mod stream;
mod unsent;
mod upgrade;
mod variables;
pub mod wake;
mod workspace;

pub use agent_log::AgentLog;
pub use beneath::Beneath;
pub use files::{if_exists, private_dir, read_if_exists, read_plain};
pub use home::Home;
pub use json_file::JsonFile;
pub use kb_evidence::Secrets;
pub use removal::{remove_whole, trash_of};
pub use run_dir::RunDir;
pub use stream::Stream;
pub use variables::Variables;
