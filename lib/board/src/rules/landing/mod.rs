//! The merge queue.
//!
//! A landing run merges a batch of tasks onto the tip of their target, checks
//! the result once, and moves the target only if that passed. What a failed
//! check means is worked out here, over the runs that follow, so any of them
//! may be killed or run on another host.

pub mod ask;
pub(super) mod finish;
pub(super) mod moves;
pub mod queue;
pub mod request;
pub(super) mod search;
pub mod turns;
