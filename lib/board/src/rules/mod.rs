//! What may happen on a board, one file for each rule.
//!
//! Each rule runs inside the caller's transaction and emits its own events. A
//! rule that returns an error has changed nothing, because the transaction is
//! rolled back. A parameter `by` is whoever asks, and `access` says what they
//! may do.

pub mod access;
pub mod add;
pub mod answer;
mod approve;
pub mod archive;
mod attempt;
pub mod claim;
pub mod close;
pub mod conclude;
mod cycles;
pub mod delegate;
pub mod disk;
pub mod edit;
pub mod forge;
pub mod goal;
pub mod holdups;
pub mod hosts;
pub mod import;
pub mod inbox;
pub mod landing;
pub mod lease;
pub mod link;
pub mod money;
pub mod notes;
pub mod notify;
pub mod passes;
pub mod pause;
pub mod promote;
pub mod reclaim;
pub mod reopen;
pub mod resume;
mod retry;
pub mod revert;
pub mod review;
mod reviewer;
pub mod sandbox;
pub mod schedule;
pub mod skip;
mod status;
pub mod steer;
pub mod troubles;
pub mod verdict;
pub mod waiting;
mod work;
