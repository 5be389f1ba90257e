//! Which known agent a run has, and what that agent reports.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

crate::names! {
    /// As it is named in the config, and on `PATH`.
    pub enum Agent {
        Claude = "claude",
        Codex = "codex",
        Gemini = "gemini",
        Opencode = "opencode",
        Hermes = "hermes",
        /// Any agent that speaks the Agent Client Protocol, through `kb-acp`.
        Acp = "acp",
    }
}

impl Agent {
    /// Whether its preset has a way to give it a comment after each tool call.
    pub fn hears_comments(self) -> bool {
        !matches!(self, Self::Gemini | Self::Hermes)
    }
}

/// What the agent has reported of this run. A field that it does not report stays null.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Usage {
    pub conversation_id: Option<String>,
    pub api_calls: Option<u64>,
    /// Input and output together. Input includes what came from a cache.
    pub tokens: Option<u64>,
    pub input_tokens: Option<u64>,
    /// The part of the input that came from a cache.
    pub cached_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    pub cost_usd: Option<f64>,
    /// The agent did not give all of the cost, and kb has worked it out from tokens.
    pub cost_estimated: bool,
    /// The last thing that it said or did.
    pub activity: Option<String>,
    /// How long its conversation has grown. For an agent that reports only totals, an estimate.
    pub context_tokens: Option<u64>,
    /// The first 20 things that it was refused.
    pub denials: Vec<Denial>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Denial {
    pub tool: String,
    /// What it gave the tool, with long texts cut.
    pub input: serde_json::Value,
}

/// How the agent says that its work ended.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Report {
    #[default]
    Unfinished,
    Success,
    Error(String),
    /// The model service did not serve it. `until` is in milliseconds since the Unix epoch.
    RateLimited {
        message: String,
        until: Option<i64>,
        outage: Outage,
    },
    OverBudget,
}

crate::names! {
    /// Why a model service does not serve an agent. None is the fault of its task.
    #[derive(Default)]
    pub enum Outage {
        #[default]
        RateLimit = "rate_limit",
        /// It is overloaded, failing or out of reach.
        Service = "service",
        Credit = "credit",
        Login = "login",
    }
}
