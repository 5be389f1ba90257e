//! Something that keeps a board's tasks, or news of them, from moving.

use super::Remedy;
use kb_board::{Error, TaskId};
use schemars::JsonSchema;
use serde::Serialize;

kb_board::names! {
    pub enum Check {
        Integrity = "integrity",
        Board = "board",
        Config = "config",
        Command = "command",
        NetworkFileSystem = "network_file_system",
        LowDisk = "low_disk",
        NoTick = "no_tick",
        Paused = "paused",
        Unclaimable = "unclaimable",
        Stranded = "stranded",
        Landing = "landing",
        Sandbox = "sandbox",
        CannotCheck = "cannot_check",
        Rehearsal = "rehearsal",
        Sink = "sink",
        Forge = "forge",
        Locked = "locked",
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Finding {
    pub check: Check,
    /// False for what is worth knowing but needs nobody.
    pub problem: bool,
    pub finding: String,
    pub fix: String,
    #[serde(skip)]
    pub(super) matter: Matter,
}

/// What a finding is about, and what can be done about it.
#[derive(Default)]
pub(super) struct Matter {
    /// It tells the finding from others of its check, and stays the same while that lasts.
    pub subject: String,
    pub tasks: Vec<TaskId>,
    /// If it is about a parent, the tasks to unlink from that.
    pub children: Vec<TaskId>,
    pub remedies: Vec<Remedy>,
    /// No sink need be told of it: the board has had an event for it, or it is about a sink.
    pub is_announced: bool,
}

pub fn problem(check: Check, finding: impl ToString, fix: impl ToString) -> Finding {
    Finding {
        check,
        problem: true,
        finding: finding.to_string(),
        fix: fix.to_string(),
        matter: Matter::default(),
    }
}

pub fn bad_config(why: Error) -> Finding {
    problem(Check::Config, why, "correct that line; until then nothing is claimed")
}

impl Finding {
    pub fn harmless(self) -> Self {
        Self { problem: false, ..self }
    }

    pub(super) fn about(
        mut self,
        subject: impl ToString,
        tasks: Vec<TaskId>,
        remedies: &[Remedy],
    ) -> Self {
        self.matter = Matter {
            subject: subject.to_string(),
            tasks,
            remedies: remedies.into(),
            ..self.matter
        };
        self
    }

    pub(super) fn announced(mut self) -> Self {
        self.matter.is_announced = true;
        self
    }
}
