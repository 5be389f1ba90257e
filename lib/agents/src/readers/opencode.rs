//! `opencode run --format json`. It has no closing event: the work ends with a
//! step that calls no tool. The events whose type starts with `kb_` are from the preset's plugin.

use super::trouble::LONG_WAIT_MILLIS;
use super::{Reader, Tokens, denial, sum, text};
use crate::Event;
use crate::outage;
use kb_board::Outage;
use serde_json::Value;

const REFUSALS: [&str; 2] = ["The user rejected permission", "The user has specified a rule"];

pub fn read(reader: &mut Reader, event: &Value) {
    reader.conversation(text(&event["sessionID"]));
    let part = &event["part"];
    match text(&event["type"]) {
        "step_start" => reader.take(Event::Working),
        "text" => reader.said(text(&part["text"])),
        "tool_use" => {
            reader.did(text(&part["tool"]), &part["state"]["input"]);
            let error = text(&part["state"]["error"]);
            if REFUSALS.iter().any(|start| error.starts_with(start)) {
                reader.take(Event::Denied(denial(text(&part["tool"]), &part["state"]["input"])));
            }
            reader.got(&part["state"]["output"]);
            reader.got(&part["state"]["error"]);
        }
        "step_finish" => {
            reader.count_call();
            let tokens = add_step(reader, part).input;
            reader.take(Event::Context { tokens });
            if part["reason"] == "stop" {
                // On its last step it is told to stop and sum up, done or not.
                if reader
                    .known
                    .own_limit
                    .is_some_and(|most| reader.usage.api_calls >= Some(most.into()))
                {
                    reader.gave_up = Some("it reached max_iterations".into());
                }
                reader.succeed();
            }
        }
        "kb_sub_agent_step" => _ = add_step(reader, part),
        // It retries only what it takes for a passing fault of the service.
        "kb_retry" => {
            let message = text(&event["message"]);
            let outage = outage::of(None, message).unwrap_or(Outage::Service);
            let is_long = sum(event, &["wait"]) >= LONG_WAIT_MILLIS;
            reader.retries(message, outage, is_long, event["next"].as_i64().filter(|_| is_long));
        }
        "error" => {
            let error = &event["error"]["data"];
            let wait = text(&error["responseHeaders"]["retry-after"]).parse::<u32>().ok();
            let until = wait
                .zip(event["timestamp"].as_i64())
                .map(|(seconds, at)| at.saturating_add(i64::from(seconds) * 1000));
            let message = error["message"].as_str().unwrap_or(text(&event["error"]["name"]));
            let about = format!("{}: {message}", text(&event["error"]["name"]));
            reader.fail(message, outage::of(error["statusCode"].as_u64(), &about), until);
        }
        _ => {}
    }
}

fn add_step(reader: &mut Reader, step: &Value) -> Tokens {
    let own = Tokens::of(&step["tokens"], &["input"], &[], &["output", "reasoning"]);
    let tokens = own.plus(Tokens::of(&step["tokens"]["cache"], &["read", "write"], &["read"], &[]));
    reader.add_tokens(tokens);
    reader.add_cost(&step["cost"]);
    tokens
}
