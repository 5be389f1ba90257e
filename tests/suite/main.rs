//! The tools, driven from outside with real processes. One file for each behaviour.

// `World` kills whatever a test has left running.
#![allow(clippy::zombie_processes)]

mod harness;

mod agent_streams;
mod approval;
mod boards;
mod brief;
mod chaos;
mod checks;
mod cleanup;
mod commands;
mod delegation;
mod delegation_ends;
mod dependencies;
mod diagnostics;
mod followups;
mod input;
mod leases;
mod limits;
mod mcp;
mod money;
mod outages;
mod pauses;
mod pipeline;
mod presets;
mod process_trees;
mod restarts;
mod salvage;
mod supervisor_loss;
mod workers;
mod worktrees;
