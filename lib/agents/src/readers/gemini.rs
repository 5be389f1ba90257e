//! Gemini CLI's `--output-format stream-json`.

use super::trouble::LONG_WAIT_MILLIS;
use super::{Reader, Tokens, text};
use crate::Event;
use crate::outage;
use serde_json::Value;

/// Its errors for a call that a policy forbids, or hides the tool for.
const REFUSALS: [&str; 2] = ["policy_violation", "tool_not_registered"];

pub fn read(reader: &mut Reader, event: &Value) {
    match text(&event["type"]) {
        "init" => reader.conversation(text(&event["session_id"])),
        "message" if event["role"] == "assistant" => {
            reader.take(Event::Said { text: text(&event["content"]).into(), is_piece: true })
        }
        "tool_use" => {
            reader.called(&event["tool_id"], text(&event["tool_name"]), &event["parameters"]);
            reader.did(text(&event["tool_name"]), &event["parameters"]);
        }
        "tool_result" => {
            if let Some(call) = reader.open_calls.remove(text(&event["tool_id"]))
                && REFUSALS.contains(&text(&event["error"]["type"]))
            {
                reader.take(Event::Denied(call));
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
    reader.set_tokens(Tokens::of(stats, &["input_tokens"], &["cached"], &["output_tokens"]));
    reader.estimate_context();
    if event["status"] != "success" {
        let message = event["error"]["message"].as_str().unwrap_or("it gave no reason");
        return reader.fail_in_words(message);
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

/// Its retries, the status of its last error, and what keeps it from starting are told only here.
pub fn stderr(reader: &mut Reader, line: &str) {
    let line = line.trim();
    let class = || outage::of(None, line);
    if let Some(status) = line.strip_prefix("status: ") {
        reader.last_status = status.trim_end_matches(',').parse().ok();
    } else if let Some((attempt, rest)) =
        line.strip_prefix("Attempt ").and_then(|rest| rest.split_once(" failed"))
    {
        let Some(outage) = class() else { return };
        let stated = rest.split_once("Retrying after ").and_then(|(_, wait)| wait.split_once("ms"));
        let is_long = match stated {
            Some((millis, _)) => millis.parse().is_ok_and(|millis: u64| millis >= LONG_WAIT_MILLIS),
            // Its own waits double from 5 s up to 30 s.
            None => attempt.parse().is_ok_and(|attempt: u32| attempt >= 4),
        };
        reader.retries(line, outage, is_long, None);
    } else if reader.usage.conversation_id.is_none() && class() == Some(kb_board::Outage::Login) {
        reader.retries(line, kb_board::Outage::Login, false, None);
    }
}

/// Its output has no tokens until it ends.
pub fn journal(reader: &mut Reader, record: &Value) {
    if record["tokens"].is_object() {
        let tokens =
            Tokens::of(&record["tokens"], &["input"], &["cached"], &["output", "thoughts"]);
        reader.add_journal_call(&record["id"], &record["timestamp"], tokens);
    }
}
