//! Gemini CLI's `--output-format stream-json`.

use super::{Reader, Report, speaks_of_a_limit, sum, text};
use serde_json::Value;

pub fn read(reader: &mut Reader, event: &Value) {
    match text(&event["type"]) {
        "init" => reader.conversation(text(&event["session_id"])),
        "message" if event["role"] == "assistant" => reader.said_more(text(&event["content"])),
        "tool_use" => reader.did(text(&event["tool_name"]), &event["parameters"]),
        "tool_result" => reader.got(&event["output"]),
        "error" => reader.warned(text(&event["message"])),
        "result" => {
            reader.set_tokens(
                sum(&event["stats"], &["input_tokens"]),
                sum(&event["stats"], &["output_tokens"]),
            );
            let message = event["error"]["message"].as_str().unwrap_or("it gave no reason");
            if event["status"] == "success" {
                reader.finish(Report::Success)
            } else {
                reader.fail(message, speaks_of_a_limit(message), None)
            }
        }
        _ => {}
    }
}
