//! Tasks' git workspaces and their work, through the `git` program.
//!
//! In the user's repository kb adds only objects, the task's branch and refs under
//! `refs/kb/`, and moves a landing's target. Names that users give reach
//! git as full ref names or after `--end-of-options`, never as options.

mod branch;
mod bundle;
mod checkout;
mod clone;
mod command;
mod confinement;
mod copied;
mod disposable;
mod draft;
mod files;
mod history;
mod ignored;
mod landing;
mod locks;
mod old_worktree;
mod power_cut;
mod record;
mod refs;
mod repository;
mod snapshot;
mod submodules;
mod target;
mod throwaway;
mod transfer;
mod work;

pub use branch::Branch;
pub use checkout::{Checkout, Conflict, LastAttempt, OnTarget, ParentWork, Surprise};
pub use clone::users_identity;
pub use command::{Git, REPOSITORY_VARIABLES};
pub use draft::Draft;
pub use ignored::Ignored;
pub use landing::{Change, Landing, foresee};
pub use old_worktree::convert_old_worktree;
pub use record::{Record, record};
pub use repository::{check_branch_name, directories, place_of};
pub use snapshot::Snapshot;
pub use throwaway::{Original, ThrowawayCopy};
pub use work::{accepted_on_base, added_tip, with_added_commits};
