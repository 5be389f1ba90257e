//! What an agent was refused, and the line of config that would allow it.

use super::words::one_line;
use kb_board::{Agent, Denial, EventKind, Result, Run, Tx};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;

/// The `tool` of a refusal by a sandbox's proxy.
const NETWORK: &str = "network";

#[derive(Clone, Serialize, JsonSchema)]
pub struct Refusal {
    #[serde(flatten)]
    pub denial: Denial,
    /// For the profile's section of `config.toml`.
    pub allow_with: String,
}

impl Refusal {
    /// The host, if a sandbox's proxy has refused one.
    pub fn host(&self) -> Option<&str> {
        self.denial.input.as_str().filter(|_| self.denial.tool == NETWORK)
    }

    pub fn all(tx: &Tx, run: &Run) -> Result<Vec<Self>> {
        if run.usage.denials.is_empty() && run.sandbox.is_none() {
            return Ok(Vec::new());
        }
        let events = tx.latest_events(run.task, 200)?;
        let is_dangerous = |command: &str| {
            events.iter().any(|event| {
                event.kind == EventKind::ApprovalDenied.as_str()
                    && event.payload["command"] == command
            })
        };
        let remedy = |denial: &Denial| match (run.agent, denial.input["command"].as_str()) {
            (_, Some(command)) if is_dangerous(command) => {
                format!("allow_dangerous = {}", json!([command]))
            }
            (Some(Agent::Claude | Agent::Gemini | Agent::Acp), Some(command)) => {
                format!("allow = {}", json!(prefixes(command)))
            }
            (Some(Agent::Claude), None) => {
                format!("args = {}", json!(["--allowedTools", denial.tool]))
            }
            _ => "unrestricted = true".into(),
        };
        let refusal = |denial: &Denial| Self { allow_with: remedy(denial), denial: denial.clone() };
        let by_proxy = events.iter().filter(|event| {
            event.run == Some(run.id) && event.kind == EventKind::NetworkDenied.as_str()
        });
        let by_proxy = by_proxy.map(|event| Self {
            denial: Denial { tool: NETWORK.into(), input: event.payload["host"].clone() },
            allow_with: event.payload["allow_with"].as_str().unwrap_or_default().into(),
        });
        let mut all = Vec::from_iter(run.usage.denials.iter().map(refusal));
        // A survey's refusal comes first, and is the one that has looked the name up.
        for refusal in by_proxy {
            if all.iter().all(|known| known.denial != refusal.denial) {
                all.push(refusal);
            }
        }
        Ok(all)
    }
}

/// The start of each command in a line of shell: its program, and a subcommand if it has one.
fn prefixes(line: &str) -> Vec<String> {
    let mut prefixes = Vec::new();
    for command in line.replace("&&", ";").split([';', '|', '\n']) {
        let mut words = command.split_whitespace();
        let Some(program) = words.next() else { continue };
        let is_word = |word: &&str| {
            word.starts_with(char::is_alphabetic)
                && word.chars().all(|c| c.is_alphanumeric() || c == '-')
        };
        let prefix =
            words.next().filter(is_word).map_or(program.into(), |word| format!("{program} {word}"));
        if !prefixes.contains(&prefix) {
            prefixes.push(prefix);
        }
    }
    prefixes
}

impl std::fmt::Display for Refusal {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Denial { tool, input } = &self.denial;
        let input = input["command"].as_str().map_or_else(|| input.to_string(), Into::into);
        write!(f, "refused {}: {}", one_line(tool), one_line(&input))?;
        write!(f, "; to allow it: {}", one_line(&self.allow_with))
    }
}
