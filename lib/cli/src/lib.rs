//! What all the tools share: finding the board, reading input, printing, and
//! turning errors into exit codes.

mod board;
mod exit;
pub mod input;
pub mod output;

pub use board::{BoardArgs, LeaseArgs};
pub use exit::{Quiet, code_of, run};
