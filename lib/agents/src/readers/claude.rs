//! Claude Code's `--output-format stream-json`.

use super::trouble::LONG_WAIT_MILLIS;
use super::{Reader, Report, Tokens, denial, list, sum, text};
use crate::Event;
use crate::outage;
use kb_board::Outage;
use serde_json::Value;

const INPUT: &[&str] = &["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];

pub fn read(reader: &mut Reader, event: &Value) {
    let message = &event["message"];
    match text(&event["type"]) {
        "system" if event["subtype"] == "init" => reader.conversation(text(&event["session_id"])),
        "system" if event["subtype"] == "task_started" && event["ambient"] != true => {
            reader.called(&event["task_id"], "background", &event["description"])
        }
        "system" if event["subtype"] == "task_notification" => {
            _ = reader.open_calls.remove(text(&event["task_id"]))
        }
        "system" if event["subtype"] == "api_retry" => retry(reader, event),
        "rate_limit_event" if event["rate_limit_info"]["status"] == "rejected" => {
            let seconds = event["rate_limit_info"]["resetsAt"].as_i64();
            let until = seconds.and_then(|seconds| seconds.checked_mul(1000));
            reader.retries("the API refuses requests for now", Outage::RateLimit, false, until);
        }
        // An error dressed as a message. The result repeats its text.
        "assistant" if event["error"].is_string() || message["model"] == "<synthetic>" => {
            match class_of(text(&event["error"])) {
                Some(outage) => reader.retries(text(&event["error"]), outage, false, None),
                None if event["error"].is_string() => reader.report = Report::Unfinished,
                None => {}
            }
        }
        "assistant" => answer(reader, message, event["parent_tool_use_id"].is_null()),
        "user" => list(&message["content"]).iter().for_each(|block| reader.got(&block["content"])),
        "result" => result(reader, event),
        _ => {}
    }
}

fn class_of(error: &str) -> Option<Outage> {
    match error {
        "rate_limit" => Some(Outage::RateLimit),
        "overloaded" | "server_error" => Some(Outage::Service),
        "billing_error" => Some(Outage::Credit),
        "authentication_failed" => Some(Outage::Login),
        _ => None,
    }
}

/// With no status, the service was not reached.
fn retry(reader: &mut Reader, event: &Value) {
    let status = event["error_status"].as_u64();
    let (outage, message) = match status {
        Some(status) => (outage::of(Some(status), ""), format!("the API answers with {status}")),
        None => (Some(Outage::Service), "the API cannot be reached".into()),
    };
    let Some(outage) = outage else { return };
    // Its first retries after a 401 are with a renewed token.
    let is_hopeless = outage == Outage::Login && sum(event, &["attempt"]) >= 3;
    let is_long = sum(event, &["retry_delay_ms"]) >= LONG_WAIT_MILLIS;
    reader.retries(&message, outage, is_long || is_hopeless, None);
}

fn tokens_of(usage: &Value) -> Tokens {
    Tokens::of(usage, INPUT, &["cache_read_input_tokens"], &["output_tokens"])
}

/// One answer comes as one event for each of its blocks. A sub-agent's is not of the main conversation.
fn answer(reader: &mut Reader, message: &Value, is_main: bool) {
    if reader.is_new(&message["id"]) {
        reader.count_call();
        if is_main {
            let tokens = sum(&message["usage"], INPUT);
            reader.take(Event::Context { tokens });
        }
        reader.add_tokens(tokens_of(&message["usage"]));
    }
    reader.take(Event::Working);
    for block in list(&message["content"]) {
        match text(&block["type"]) {
            "text" => reader.said(text(&block["text"])),
            "tool_use" => reader.did(text(&block["name"]), &block["input"]),
            _ => {}
        }
    }
}

fn result(reader: &mut Reader, event: &Value) {
    // An answer's own count of output tokens is taken before it is written, so these replace it.
    match event["model_usage_since_last_result"].as_object() {
        // Unlike `usage`, this counts sub-agents too.
        Some(models) => {
            for model in models.values() {
                let input = ["inputTokens", "cacheCreationInputTokens", "cacheReadInputTokens"];
                let tokens = Tokens::of(model, &input, &input[2..], &["outputTokens"]);
                reader.settled = reader.settled.plus(tokens);
                reader.set_tokens(reader.settled);
                reader.add_cost(&model["costUSD"]);
            }
        }
        // `total_cost_usd` includes what a resumed conversation cost before.
        None => {
            reader.settled = reader.settled.plus(tokens_of(&event["usage"]));
            reader.billed = None;
            reader.set_tokens(reader.settled);
            reader.add_cost(&event["total_cost_usd"]);
        }
    }
    if reader.usage.context_tokens.is_none_or(|tokens| tokens == 0) {
        reader.estimate_context();
    }
    for refused in list(&event["permission_denials"]) {
        reader.take(Event::Denied(denial(text(&refused["tool_name"]), &refused["tool_input"])));
    }
    // If the job ends in time, it takes another turn and gives another result.
    reader.gave_up = reader.open_calls.values().next().map(|job| {
        format!("it ended its turn while this still ran in the background: {}", text(&job.input))
    });

    let said =
        event["result"].as_str().or(event["errors"][0].as_str()).unwrap_or(text(&event["subtype"]));
    match reader.report {
        _ if event["subtype"] == "error_max_budget_usd" => reader.take(Event::OverBudget),
        _ if event["is_error"] != true && event["subtype"] == "success" => {
            if said != reader.summary {
                reader.said(said);
            }
            reader.succeed();
        }
        Report::RateLimited { until, outage, .. } => reader.fail(said, Some(outage), until),
        _ => reader.fail(said, outage::of(event["api_error_status"].as_u64(), said), None),
    }
}
