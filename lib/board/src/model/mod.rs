//! The board's records. A task is the present, a run is one attempt, and an
//! event is one change.

mod brake;
mod delegation;
mod ending;
mod event;
mod host;
mod names;
mod run;
mod salvage;
mod spec;
mod task;
mod workspace;

pub use {
    brake::*, delegation::*, ending::*, event::*, host::*, names::*, run::*, salvage::*, spec::*,
    task::*, workspace::*,
};
