//! The board as a terminal shows it.

mod card;
mod counts;
pub mod graph;
pub mod progress;
pub mod report;
pub mod screen;
pub mod status;
