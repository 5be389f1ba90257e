//! What a pass over the forge does to the board.

pub mod issues;
pub mod requests;
