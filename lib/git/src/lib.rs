//! Changes, commits and refs, through the `git` program. Nothing here knows a board or a task.
//!
//! Names that users give reach git as full ref names or after `--end-of-options`, never as options.

mod bundle;
pub mod command;
pub mod files;
mod history;
mod refs;
mod remote;
mod repository;
pub mod submodules;
mod transfer;

pub use command::{Confinement, Git, REPOSITORY_VARIABLES};
pub use history::{KB_IDENTITY, LISTED};
pub use remote::RemoteFailure;
pub use repository::{BadInput, check_branch_name, directories, place_of};
