//! The board as a terminal shows it.

mod card;
mod counts;
pub mod graph;
pub mod need;
pub mod patch;
pub mod progress;
pub mod report;
pub mod screen;
pub mod status;
