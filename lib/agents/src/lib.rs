//! The agents that kb knows. Each is a preset, which is a profile written as
//! data in `presets/`, and a reader for what it prints.

mod event;
mod outage;
mod readers;
mod reads;
mod reset;
pub mod template;

pub use event::{Event, Tokens};
pub use outage::of as outage_of;
pub use readers::{Known, Reader};

use kb_board::Agent;

/// Whether the agent can be told `max_iterations`. For the others, kb counts.
pub fn limits_its_turns(agent: Agent) -> bool {
    !matches!(agent, Agent::Codex | Agent::Gemini | Agent::Acp)
}

/// Whether the agent says what it has spent. For the others, kb needs `prices`.
pub fn reports_cost(agent: Agent) -> bool {
    !matches!(agent, Agent::Codex | Agent::Gemini | Agent::Hermes)
}

/// Profiles in TOML, each laid over the one before.
pub fn preset(agent: Agent) -> [&'static str; 2] {
    let own = match agent {
        Agent::Claude => include_str!("../presets/claude.toml"),
        Agent::Codex => include_str!("../presets/codex.toml"),
        Agent::Gemini => include_str!("../presets/gemini.toml"),
        Agent::Opencode => include_str!("../presets/opencode.toml"),
        Agent::Hermes => include_str!("../presets/hermes.toml"),
        Agent::Acp => include_str!("../presets/acp.toml"),
    };
    [include_str!("../presets/common.toml"), own]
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
    "kb inbox",
    "kb attach",
    "kb show",
    "kb list",
    "kb log",
    "kb diff",
    "git add",
    "git commit",
];

/// The brief as `agent` must be given it, if that is not as it stands.
pub fn adapted_brief(agent: Agent, brief: &str) -> Option<String> {
    match agent {
        // It pastes in a file for each `@word`, unless a backslash comes first.
        Agent::Gemini if brief.contains('@') => {
            let note = "A backslash was put before each at sign above. It is no part of the text.";
            Some(format!("{}\n{note}\n", brief.replace('@', "\\@")))
        }
        Agent::Hermes => {
            let messages = serde_json::json!([
                {"role": "user", "content": brief},
                {"role": "assistant", "content": "I have read the brief."},
            ]);
            Some(messages.to_string())
        }
        _ => None,
    }
}
