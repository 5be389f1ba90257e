//! The board: its records ([`model`]), what may happen to them ([`rules`]) and
//! where they are kept ([`store`]).
//!
//! Nothing here touches a process or reads a clock. A rule is a function of one
//! transaction and the time that the transaction was given, so the same code
//! runs under a virtual clock.

pub mod bounds;

mod error;
pub mod failing;
pub mod lacks;
pub mod limits;
pub mod model;
pub mod policy;
pub mod rules;
mod scalar;
mod schema;
pub mod store;
pub mod text;
pub mod time;
mod toolsets;

pub use error::{Error, Result};

pub use model::*;
pub use schemars;
pub use store::{Board, Place, Site, Tx};
pub use toolsets::{Toolset, Toolsets};
