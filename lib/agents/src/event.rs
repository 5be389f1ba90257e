//! What an agent says and does, in the one form that every reader turns its output into.

use kb_board::{Denial, Outage};
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Event {
    /// The id by which a later run can resume it.
    Conversation {
        id: String,
    },
    /// The model has answered, with nothing to show yet.
    Working,
    /// A whole message, or a piece of one that the next such event may add to.
    Said {
        text: String,
        is_piece: bool,
    },
    Called {
        tool: String,
        input: Value,
    },
    /// A tool's output.
    Got {
        output: String,
    },
    Warned {
        text: String,
    },
    Denied(Denial),
    /// All the tokens of this run so far.
    Counted(Tokens),
    /// How long its conversation has grown.
    Context {
        tokens: u64,
    },
    /// What the tokens that were counted since the last of these have cost.
    Billed {
        usd: f64,
    },
    /// A request has failed, and it means to try again. `until` is in milliseconds since the Unix epoch.
    Retrying {
        message: String,
        outage: Outage,
        is_long: bool,
        until: Option<i64>,
    },
    Succeeded,
    Failed {
        message: String,
        outage: Option<Outage>,
        until: Option<i64>,
    },
    OverBudget,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Tokens {
    pub input: u64,
    /// The part of the input that came from a cache.
    pub cached: u64,
    pub output: u64,
}
