//! The board as people look at it, read once for the terminal and for the web page.

mod card;
pub mod collisions;
mod counts;
mod denials;
mod disk;
mod evidence;
pub mod graph;
pub mod needs;
mod overview;
mod warnings;
pub mod words;

pub use card::Card;
pub use counts::Counts;
pub use denials::Refusal;
pub use disk::Disk;
pub use evidence::{Evidence, Risk};
pub use overview::{Overview, ShownPause};
pub use warnings::Warnings;
