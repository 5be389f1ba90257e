//! The other kb tools, run as any agent's hooks would run them. So they work through a sandbox's door too.

use agent_client_protocol::v1::schema::{EnvVariable, McpServer, McpServerStdio};
use anyhow::{Result, ensure};
use kb_host::{launch, linux};
use serde_json::{Value, json};
use std::io::Write;
use std::process::{Command, Stdio};

/// An agent may give an MCP server no variables but those that are named to it.
const FOR_MCP: [&str; 8] =
    ["PATH", "HOME", "KB_BOARD", "KB_RUN_BOARD", "KB_TASK", "KB_RUN", "KB_LEASE_FILE", "KB_DOOR"];

fn is_in_run() -> bool {
    std::env::var_os("KB_RUN").is_some()
}

pub fn mcp_server() -> Option<McpServer> {
    let program = launch::tools_dir().ok().filter(|_| is_in_run())?.join("kb-mcp");
    let env = FOR_MCP
        .into_iter()
        .filter_map(|name| Some(EnvVariable::new(name, std::env::var(name).ok()?)));
    Some(McpServer::Stdio(McpServerStdio::new("kb", program).env(env.collect())))
}

/// The run's unread comments, as text for the agent.
pub fn news() -> Option<String> {
    if !is_in_run() {
        return None;
    }
    let answer = hook("kb", ["inbox", "--hook"], &json!({})).ok()?;
    answer["hookSpecificOutput"]["additionalContext"].as_str().map(Into::into)
}

/// What `kb-approve` has against the command in `input`. With a list, it must also be on that.
pub fn objection_to_command(input: &Value, only: Option<&Vec<String>>) -> Option<String> {
    // A list that is empty allows nothing, so it gets an entry that does nothing.
    let listed = only.into_iter().flat_map(|only| only.iter().map(String::as_str).chain(["true"]));
    let args = ["--hook", "acp"].into_iter().chain(listed.flat_map(|words| ["--only", words]));
    match hook("kb-approve", args, &json!({"tool_input": input})) {
        Ok(answer) => answer["reason"].as_str().map(Into::into),
        Err(why) => Some(format!("kb-approve could not judge it: {why:#}")),
    }
}

/// Null if the tool has nothing to say.
fn hook<'a>(tool: &str, args: impl IntoIterator<Item = &'a str>, input: &Value) -> Result<Value> {
    let mut command = Command::new(launch::tools_dir()?.join(tool));
    command.args(args).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = linux::start_afresh(&mut command).spawn()?;
    child
        .stdin
        .take()
        .map(|mut stdin| stdin.write_all(input.to_string().as_bytes()))
        .transpose()?;
    let output = child.wait_with_output()?;
    ensure!(output.status.success(), "it ended with {}", output.status);
    Ok(if output.stdout.is_empty() { Value::Null } else { serde_json::from_slice(&output.stdout)? })
}
