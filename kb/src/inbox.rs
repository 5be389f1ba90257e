//! `kb inbox`: a run's unread comments, for its worker or for its agent's hook.

use crate::context::Context;
use anyhow::Result;
use kb_cli::output;
use kb_prompts::news;
use serde_json::{Value, json};

#[derive(clap::Args)]
pub struct Inbox {
    /// Be an agent's hook after a tool call, in the format of Claude Code, Codex and Gemini CLI
    #[arg(long)]
    hook: bool,
}

impl Inbox {
    pub fn run(self, cx: &Context) -> Result<()> {
        if self.hook {
            // An agent must not be held up or misled by a board that is busy.
            return output::json(as_hook(cx).unwrap_or_default());
        }
        for comment in cx.inbox()? {
            cx.print(&comment, format_args!("{}: {}", comment.author, comment.body))?;
        }
        Ok(())
    }
}

fn as_hook(cx: &Context) -> Result<Option<Value>> {
    let call: Value = serde_json::from_reader(std::io::BufReader::new(std::io::stdin()))?;
    // A sub-agent's conversation is not the one that does the task.
    if call["agent_id"].is_string() {
        return Ok(None);
    }
    let comments = cx.news()?;
    let answer = json!({"hookEventName": call["hook_event_name"], "additionalContext": news::tell(&comments)});
    Ok((!comments.is_empty()).then(|| json!({"hookSpecificOutput": answer})))
}
