//! Tasks' git workspaces, their work and its landing.
//!
//! In the user's repository kb adds only objects, the task's branch and refs under
//! `refs/kb/`, and moves a landing's target.

mod branch;
mod checkout;
mod clone;
mod confinement;
mod copied;
mod deleting;
mod disposable;
mod draft;
mod evidence;
mod ignored;
mod keep;
mod landing;
mod locks;
mod moving;
mod old_worktree;
mod power_cut;
mod rebases;
mod record;
mod request;
mod set_up;
mod snapshot;
mod target;
mod throwaway;
mod traces;
mod untouched;
mod warm;
mod work;

use kb_git::submodules;

pub use branch::Branch;
pub use checkout::{AncestorWork, Checkout, LastAttempt, OnTarget, ParentsConflict, Surprise};
pub use clone::users_identity;
pub use disposable::Disposable;
pub use draft::Draft;
pub use ignored::Ignored;
pub use kb_git::{
    BadInput, Git, REPOSITORY_VARIABLES, check_branch_name, directories, is_same_repository,
    place_of,
};
pub use landing::{
    HookCheckout, Landing, Submission, after_rebase, foresee, harmless, harmless_message,
    has_dropped,
};
pub use old_worktree::convert_old_worktree;
pub use record::{Record, record};
pub use snapshot::Snapshot;
pub use target::check_target;
pub(crate) use target::{local_ref, ref_files};
pub use throwaway::{Original, ThrowawayCopy};
pub use traces::{LandedTask, Spent, Traces};
pub use warm::{
    IdleCheckout, Setup, Standing, Use, WarmCheckout, WarmCheckouts, added_packages, copy_folder,
};
pub use work::{added_tip, has_lost_branch, leaving_out, with_added_commits, without};
