//! `codex exec --json`.

use super::{Reader, denial, list, speaks_of_a_limit, sum, text};
use serde_json::{Value, json};

pub fn read(reader: &mut Reader, event: &Value) {
    match text(&event["type"]) {
        "thread.started" => reader.conversation(text(&event["thread_id"])),
        "item.started" | "item.completed" => {
            item(reader, &event["item"], event["type"] == "item.completed")
        }
        "turn.completed" => {
            // These count the whole conversation, across resumes.
            let [input, output] =
                ["input_tokens", "output_tokens"].map(|field| sum(&event["usage"], &[field]));
            reader.set_tokens(
                input.saturating_sub(reader.earlier.0),
                output.saturating_sub(reader.earlier.1),
            );
            reader.estimate_context();
            reader.succeed();
        }
        "turn.failed" => {
            let message = text(&event["error"]["message"]);
            reader.fail(message, speaks_of_a_limit(message), None);
        }
        _ => {}
    }
}

/// An item may be seen twice: as it starts, and as it completes.
fn item(reader: &mut Reader, item: &Value, is_complete: bool) {
    let is_new = reader.is_new(&item["id"]);
    match text(&item["type"]) {
        "agent_message" if is_complete => reader.said(text(&item["text"])),
        "error" => reader.warned(text(&item["message"])),
        "reasoning" => reader.worked(""),
        "command_execution" if is_new => reader.did("shell", &item["command"]),
        "mcp_tool_call" if is_new => reader.did(text(&item["tool"]), &item["arguments"]),
        "web_search" if is_new => reader.did("search", &item["query"]),
        "file_change" if is_new => list(&item["changes"])
            .iter()
            .for_each(|change| reader.did(text(&change["kind"]), change)),
        _ => {}
    }
    if item["status"] == "declined" {
        reader.was_denied(denial("shell", &json!({"command": item["command"]})));
    }
    if is_complete {
        let outputs =
            [&item["aggregated_output"], &item["result"]["content"], &item["error"]["message"]];
        outputs.into_iter().for_each(|output| reader.got(output));
    }
}
