//! The agents that kb knows. Each is a preset, which is a profile written as
//! data in `presets/`, and a reader for what it prints.

mod readers;
mod reads;
mod reset;
pub mod template;

pub use readers::{Reader, Report, Usage};

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Agent {
    Claude,
    Codex,
    Gemini,
    Opencode,
    Hermes,
}

impl Agent {
    pub const ALL: [Self; 5] =
        [Self::Claude, Self::Codex, Self::Gemini, Self::Opencode, Self::Hermes];

    /// In the config, and on `PATH`.
    pub fn name(self) -> &'static str {
        self.data().0
    }

    /// Whether it can be told `max_iterations`. For the others, kb counts.
    pub fn limits_its_turns(self) -> bool {
        !matches!(self, Self::Codex | Self::Gemini)
    }

    /// Profiles in TOML, each laid over the one before.
    pub fn preset(self) -> [&'static str; 2] {
        [include_str!("../presets/common.toml"), self.data().1]
    }

    fn data(self) -> (&'static str, &'static str) {
        match self {
            Self::Claude => ("claude", include_str!("../presets/claude.toml")),
            Self::Codex => ("codex", include_str!("../presets/codex.toml")),
            Self::Gemini => ("gemini", include_str!("../presets/gemini.toml")),
            Self::Opencode => ("opencode", include_str!("../presets/opencode.toml")),
            Self::Hermes => ("hermes", include_str!("../presets/hermes.toml")),
        }
    }
}

/// The commands that an agent with a list of allowed ones may always run.
pub const ALWAYS_ALLOWED: &[&str] = &[
    "kb-heartbeat",
    "kb-salvage",
    "kb-delegate",
    "kb complete",
    "kb block",
    "kb add",
    "kb link",
    "kb comment",
    "kb attach",
    "kb show",
    "kb list",
    "kb log",
    "kb diff",
    "git add",
    "git commit",
];
