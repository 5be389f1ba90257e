//! Gemini CLI's `--output-format stream-json`.

use super::{Reader, speaks_of_a_limit, sum, text};
use serde_json::Value;

/// Its errors for a call that a policy forbids, or hides the tool for.
const REFUSALS: [&str; 2] = ["policy_violation", "tool_not_registered"];

pub fn read(reader: &mut Reader, event: &Value) {
    match text(&event["type"]) {
        "init" => reader.conversation(text(&event["session_id"])),
        "message" if event["role"] == "assistant" => reader.said_more(text(&event["content"])),
        "tool_use" => {
            reader.called(&event["tool_id"], text(&event["tool_name"]), &event["parameters"]);
            reader.did(text(&event["tool_name"]), &event["parameters"]);
        }
        "tool_result" => {
            if let Some(call) = reader.open_calls.remove(text(&event["tool_id"]))
                && REFUSALS.contains(&text(&event["error"]["type"]))
            {
                reader.was_denied(call);
            }
            reader.got(&event["output"]);
        }
        "error" => {
            let message = text(&event["message"]);
            reader.warned(message);
            let stops = ["Loop detected", "Maximum session turns", "Context window will overflow"];
            if stops.iter().any(|stop| message.starts_with(stop)) {
                reader.gave_up = Some(message.into());
            }
        }
        "result" => result(reader, event),
        _ => {}
    }
}

fn result(reader: &mut Reader, event: &Value) {
    let stats = &event["stats"];
    reader.set_tokens(sum(stats, &["input_tokens"]), sum(stats, &["output_tokens"]));
    reader.estimate_context();
    if event["status"] != "success" {
        let message = event["error"]["message"].as_str().unwrap_or("it gave no reason");
        return reader.fail(message, speaks_of_a_limit(message), None);
    }
    // When its next request would be too long, it sends none and says nothing of that.
    let has_no_answer =
        if reader.has_worked { !reader.has_last_word } else { stats["input_tokens"] == 0 };
    if has_no_answer {
        reader
            .gave_up
            .get_or_insert("it stopped with no answer, as it does when its context is full".into());
    }
    reader.succeed();
}
