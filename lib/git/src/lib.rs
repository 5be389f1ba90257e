//! Changes, commits and refs, through the `git` program. Nothing here knows a board or a task.
//!
//! Names that users give reach git as full ref names or after `--end-of-options`, never as options.

mod audit;
mod blobs;
mod bundle;
mod change;
mod collisions;
mod comebacks;
pub mod command;
mod conflict;
mod edits;
pub mod files;
mod history;
mod hooks;
mod keeping;
mod mechanical;
mod neutral;
mod own_commits;
mod refs;
mod remote;
mod repository;
mod status;
pub mod submodules;
mod transfer;
mod tree;

pub use blobs::Blobs;
pub use change::Change;
pub use command::{Confinement, Git, REPOSITORY_VARIABLES};
pub use conflict::{Applied, Conflict};
pub use edits::{Edit, Edits};
pub use history::{KB_IDENTITY, LISTED, Merge};
pub use mechanical::keeps_both_sides;
pub use neutral::Rules;
pub use own_commits::{OwnCommit, Replay};
pub use remote::{RemoteFailure, push_line};
pub use repository::{BadInput, check_branch_name, directories, is_same_repository, place_of};
pub use status::Status;
pub use tree::{Difference, Entry};
