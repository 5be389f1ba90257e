//! Tasks' git workspaces and their work, through the `git` program.
//!
//! In the user's repository kb adds only objects, the task's branch, refs under
//! `refs/kb/` and git's own record of a worktree, and moves a landing's target. Names that users give reach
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
mod power_cut;
mod record;
mod repository;
mod snapshot;
mod submodules;
mod target;
mod throwaway;
mod transfer;
mod update_ref;
mod work;
mod worktree;

pub use branch::Branch;
pub use checkout::{Checkout, Conflict, LastAttempt, OnTarget, ParentWork, Surprise};
pub use clone::users_identity;
pub use command::{Git, REPOSITORY_VARIABLES};
pub use draft::Draft;
pub use ignored::Ignored;
pub use landing::{Change, Landing, foresee};
pub use record::{Record, record};
pub use repository::{check_branch_name, directories, place_of};
pub use snapshot::Snapshot;
pub use throwaway::{Original, ThrowawayCopy};
pub use work::{accepted_on_base, added_tip, with_added_commits};
pub use worktree::original_of;
