//! The five stages of a tick: reap, reclaim, promote, claim and spawn.
//!
//! Each says what it did as [`Line`]s, which stand even if it then fails. They
//! become JSON only in [`program`], where a stage runs as a program of its own.

pub mod claim;
pub mod forge;
pub mod gc;
mod line;
pub mod program;
pub mod promote;
pub mod reap;
pub mod reclaim;
pub mod spawn;
pub mod supervisors;
pub mod take;

pub use line::{Claim, Closed, Ended, Line, Printed, Processes, Watched};
