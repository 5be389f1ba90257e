//! The board's records. A task is the present, a run is one attempt, and an
//! event is one change.

mod actor;
mod agent;
mod argv;
mod batch;
mod ending;
mod event;
mod evidence;
pub(crate) mod fields;
mod forge;
mod gate;
mod goal;
mod host;
mod landing;
mod lease;
mod names;
mod network;
mod outcome;
mod patterns;
mod pause;
mod reports;
mod request;
mod review;
mod run;
mod salvage;
mod sandbox;
mod schedule;
mod spec;
mod target;
mod task;
mod task_gate;
mod work;
mod workspace;

pub use kb_git::{Change, Conflict};
pub use {
    actor::*, agent::*, argv::*, batch::*, ending::*, event::*, evidence::*, forge::*, gate::*,
    goal::*, host::*, landing::*, lease::*, names::*, network::*, outcome::*, patterns::*,
    pause::*, reports::*, request::*, review::*, run::*, salvage::*, sandbox::*, schedule::*,
    spec::*, target::*, task::*, work::*, workspace::*,
};
