//! The tools, driven from outside with real processes. One file for each behaviour.

// `World` kills whatever a test has left running.
#![allow(clippy::zombie_processes)]

mod harness;

mod accepting;
mod agent_streams;
mod approval;
mod backup;
mod boards;
mod brief;
mod chaos;
mod checks;
mod claims;
mod cleanup;
mod clones;
mod commands;
mod delegation;
mod delegation_ends;
mod dependencies;
mod diagnostics;
mod disk;
mod doctor;
mod fallback;
mod followups;
mod formats;
mod hosts;
mod imports;
mod init;
mod input;
mod landing;
mod leases;
mod limits;
mod mcp;
mod model_outages;
mod money;
mod moving;
mod notify;
mod outages;
mod partitions;
mod pauses;
mod pipeline;
mod postgres;
mod presets;
mod process_trees;
mod random_git;
mod recipes;
mod reopening;
mod restarts;
mod salvage;
mod sandbox;
mod schemas;
mod slow_links;
mod stuck_board;
mod supervisor_loss;
mod systemd;
mod unreadable;
mod unusual_input;
mod upgrade;
mod views;
mod watch;
mod web;
mod work;
mod work_across_hosts;
mod workers;
mod worktrees;
