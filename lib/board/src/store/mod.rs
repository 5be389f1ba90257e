//! Storage: transactions, and one method for each read or write that a rule needs.
//!
//! No SQL stands outside this module and no rule inside it. What a write
//! transaction has read of a task or a run, nobody else can change before it
//! ends, so a rule that reads and then writes is a compare-and-swap. The SQL is
//! what both databases understand; the rest is in `sqlite` and `postgres`.

mod blobs;
mod board;
mod driver;
mod events;
mod export;
mod forge;
mod format;
mod hosts;
mod lanes;
mod links;
mod migration;
mod notes;
mod postgres;
mod records;
mod runs;
mod schedules;
mod search;
mod sqlite;
mod tasks;
mod tx;
mod value;
mod variables;

pub use board::{Board, Place};
pub use events::EventFilter;
pub(crate) use events::Subject;
pub use export::Item;
pub use format::FORMAT;
pub(crate) use lanes::Lane;
pub use migration::shapes;
pub use postgres::{Address, cryptography, listen};
pub use search::Search;
pub use tasks::TaskFilter;
pub use tx::{LiveRun, Site, Tx};

use driver::{Begun, Driver, Mode, Params, Row};
use format::refuse_newer;
use value::Put;
