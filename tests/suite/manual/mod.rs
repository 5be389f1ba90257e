//! The manual's own commands, run as they stand there.

mod guide;
mod recipes;
