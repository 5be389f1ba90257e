//! What all the tools share: finding the board, reading input, printing, and
//! turning errors into exit codes.

mod board;
mod exit;
pub mod input;
pub mod output;
mod quiet;

pub use board::{BoardArgs, LeaseArgs};
pub use exit::{code_of, explained, finish, run};
pub use quiet::Quiet;
