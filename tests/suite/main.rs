//! The tools, driven from outside with real processes. One file for each behaviour.

mod harness;

mod agent_streams;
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
