//! What people and runs can ask of a board. The command line, MCP and the web
//! page each parse a request, call a method of [`Client`], and render the answer.
//!
//! Nothing here reads stdin or prints. The board's rules decide who may do what.

mod add;
mod attach;
mod change;
mod chosen;
mod client;
mod comments;
mod diff;
mod doubts;
mod heartbeat;
mod init;
pub mod land;
pub mod logs;
mod mentions;
mod plan;
pub mod rehearsal;
mod remedies;
mod repo_choice;
mod revert;
mod salvage;
pub mod show;
mod spool;
mod verdict;
pub mod view;
pub mod web;
mod work;
mod workspaces;

pub use add::{Batch, NewTasks};
pub use change::Change;
pub use chosen::Chosen;
pub use client::Client;
pub use comments::Remark;
pub use diff::{Diff, Extent};
pub use doubts::is_missing;
pub use mentions::Mentions;
pub use plan::Goal;
pub use salvage::salvage;
pub use view::needs;
pub use work::Terms;
