//! `opencode run --format json`. It has no closing event: the work ends with a
//! step that calls no tool.

use super::{Reader, denial, sum, text};
use serde_json::Value;

const REFUSALS: [&str; 2] = ["The user rejected permission", "The user has specified a rule"];

pub fn read(reader: &mut Reader, event: &Value) {
    reader.conversation(text(&event["sessionID"]));
    let part = &event["part"];
    match text(&event["type"]) {
        "step_start" => reader.worked(""),
        "text" => reader.said(text(&part["text"])),
        "tool_use" => {
            reader.did(text(&part["tool"]), &part["state"]["input"]);
            let error = text(&part["state"]["error"]);
            if REFUSALS.iter().any(|start| error.starts_with(start)) {
                reader.was_denied(denial(text(&part["tool"]), &part["state"]["input"]));
            }
            reader.got(&part["state"]["output"]);
            reader.got(&part["state"]["error"]);
        }
        "step_finish" => {
            let tokens = &part["tokens"];
            reader.count_call();
            let input =
                sum(tokens, &["input"]).saturating_add(sum(&tokens["cache"], &["read", "write"]));
            reader.usage.context_tokens = Some(input);
            reader.add_tokens(input, sum(tokens, &["output", "reasoning"]));
            reader.add_cost(&part["cost"]);
            if part["reason"] == "stop" {
                // On its last step it is told to stop and sum up, done or not.
                if reader.own_limit.is_some_and(|most| reader.usage.api_calls >= Some(most.into()))
                {
                    reader.gave_up = Some("it reached max_iterations".into());
                }
                reader.succeed();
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
