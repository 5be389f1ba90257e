//! `opencode run --format json`. It has no closing event: the work ends with a
//! step that calls no tool.

use super::{Reader, Report, sum, text};
use serde_json::Value;

pub fn read(reader: &mut Reader, event: &Value) {
    reader.conversation(text(&event["sessionID"]));
    let part = &event["part"];
    match text(&event["type"]) {
        "step_start" => reader.worked(""),
        "text" => reader.said(text(&part["text"])),
        "tool_use" => {
            reader.did(text(&part["tool"]), &part["state"]["input"]);
            reader.got(&part["state"]["output"]);
            reader.got(&part["state"]["error"]);
        }
        "step_finish" => {
            let tokens = &part["tokens"];
            reader.count_call();
            reader.add_tokens(
                sum(tokens, &["input"]).saturating_add(sum(&tokens["cache"], &["read", "write"])),
                sum(tokens, &["output", "reasoning"]),
            );
            reader.add_cost(&part["cost"]);
            if part["reason"] == "stop" {
                reader.finish(Report::Success);
            }
        }
        "error" => {
            let error = &event["error"]["data"];
            let wait = text(&error["responseHeaders"]["retry-after"]).parse::<u32>().ok();
            let until = wait
                .zip(event["timestamp"].as_i64())
                .map(|(seconds, at)| at.saturating_add(i64::from(seconds) * 1000));
            let message = error["message"].as_str().unwrap_or(text(&event["error"]["name"]));
            reader.fail(message, error["statusCode"] == 429, until);
        }
        _ => {}
    }
}
