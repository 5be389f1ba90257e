//! `codex exec --json`.

use super::{Reader, Tokens, denial, list, text};
use crate::Event;
use crate::outage;
use kb_board::Outage;
use serde_json::{Value, json};

pub fn read(reader: &mut Reader, event: &Value) {
    match text(&event["type"]) {
        "thread.started" => reader.conversation(text(&event["thread_id"])),
        "item.started" | "item.completed" => {
            item(reader, &event["item"], event["type"] == "item.completed")
        }
        "turn.completed" => {
            // These count the whole conversation, across resumes.
            let (input, cached, output) = reader.known.earlier;
            reader.set_tokens(tokens_of(&event["usage"]).less(Tokens { input, cached, output }));
            reader.estimate_context();
            reader.succeed();
        }
        "turn.failed" => reader.fail_in_words(text(&event["error"]["message"])),
        "error" => retry(reader, text(&event["message"])),
        _ => {}
    }
}

/// It never says how long it will wait. After a 429 that is as long as the service asks, and
/// for a network it waits without end, from the third try on for half a minute or more.
fn retry(reader: &mut Reader, message: &str) {
    let Some(outage) = outage::of(None, message).filter(|_| message.starts_with("Reconnecting"))
    else {
        return;
    };
    let has_no_network = message.contains("waiting for network") && reader.failed_tries >= 2;
    reader.retries(message, outage, outage == Outage::RateLimit || has_no_network, None);
}

/// Its output has no tokens until the turn ends.
pub fn journal(reader: &mut Reader, record: &Value) {
    if record["type"] == "token_usage_record" {
        let call = &record["payload"];
        reader.add_journal_call(
            &call["response_id"],
            &record["timestamp"],
            tokens_of(&call["usage"]),
        );
    }
}

fn tokens_of(usage: &Value) -> Tokens {
    Tokens::of(usage, &["input_tokens"], &["cached_input_tokens"], &["output_tokens"])
}

/// An item may be seen twice: as it starts, and as it completes.
fn item(reader: &mut Reader, item: &Value, is_complete: bool) {
    let is_new = reader.is_new(&item["id"]);
    match text(&item["type"]) {
        "agent_message" if is_complete => reader.said(text(&item["text"])),
        "error" => reader.warned(text(&item["message"])),
        "reasoning" => reader.take(Event::Working),
        "command_execution" if is_new => reader.did("shell", &item["command"]),
        "mcp_tool_call" if is_new => reader.did(text(&item["tool"]), &item["arguments"]),
        "web_search" if is_new => reader.did("search", &item["query"]),
        "file_change" if is_new => list(&item["changes"])
            .iter()
            .for_each(|change| reader.did(text(&change["kind"]), change)),
        _ => {}
    }
    if item["status"] == "declined" {
        reader.take(Event::Denied(denial("shell", &json!({"command": item["command"]}))));
    }
    if is_complete {
        let outputs =
            [&item["aggregated_output"], &item["result"]["content"], &item["error"]["message"]];
        outputs.into_iter().for_each(|output| reader.got(output));
    }
}
