//! The tools, driven from outside with real processes. One file for each behaviour.

mod harness;

mod boards;
mod brief;
mod chaos;
mod checks;
mod cleanup;
mod commands;
mod dependencies;
mod followups;
mod input;
mod leases;
mod limits;
mod outages;
mod pauses;
mod pipeline;
mod process_trees;
mod restarts;
mod salvage;
mod supervisor_loss;
mod workers;
mod worktrees;
