//! Each agent's format for a hook that runs before a tool.

use anyhow::{Result, bail};
use kb_board::Agent;
use kb_cli::input;
use serde_json::{Value, json};
use std::path::Path;

pub enum Decision {
    /// An agent's own checks still apply.
    NoObjection,
    Granted(String),
    Denied(String),
}

pub fn agent(name: &str) -> Result<Agent, serde_json::Error> {
    serde_json::from_value(name.into())
}

/// The shell command of the call on stdin; `None` for a tool that runs none.
pub fn command() -> Result<Option<String>> {
    let call: Value =
        input::parse(1, input::text_from(Path::new("-"), "the tool call")?.as_bytes())?;
    let Some(arguments) = call.get("tool_input") else {
        bail!("the hook's input has no `tool_input`")
    };
    match &arguments["command"] {
        Value::Null => Ok(None),
        Value::String(script) => Ok(Some(script.clone())),
        other => {
            let argv: Vec<String> = serde_json::from_value(other.clone())?;
            Ok(Some(shlex::try_join(argv.iter().map(String::as_str))?))
        }
    }
}

pub fn answer(agent: Agent, decision: Decision) -> Option<Value> {
    let permission = |decision: &str, reason: String| {
        json!({"hookSpecificOutput": {
            "hookEventName": "PreToolUse",
            "permissionDecision": decision,
            "permissionDecisionReason": reason,
        }})
    };
    let reason = match decision {
        Decision::Granted(reason) if agent == Agent::Claude => {
            return Some(permission("allow", reason));
        }
        Decision::Granted(_) | Decision::NoObjection => return None,
        Decision::Denied(reason) => format!(
            "kb-approve denied this: {reason}. Nobody is there to approve it, \
             so do without it, or report that you need it."
        ),
    };
    Some(match agent {
        Agent::Claude | Agent::Codex => permission("deny", reason),
        Agent::Gemini | Agent::Opencode | Agent::Acp => {
            json!({"decision": "deny", "reason": reason})
        }
        Agent::Hermes => json!({"decision": "block", "reason": reason}),
    })
}
