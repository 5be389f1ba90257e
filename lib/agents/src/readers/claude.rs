//! Claude Code's `--output-format stream-json`.

use super::{Reader, Report, denial, list, sum, text};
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
        // It may yet get through, or be stopped while it waits.
        "system" if event["subtype"] == "api_retry" && event["error_status"] == 429 => {
            limited(reader, None)
        }
        "rate_limit_event" if event["rate_limit_info"]["status"] == "rejected" => {
            limited(
                reader,
                event["rate_limit_info"]["resetsAt"]
                    .as_i64()
                    .and_then(|seconds| seconds.checked_mul(1000)),
            );
        }
        // An error dressed as a message. The result repeats its text.
        "assistant" if event["error"].is_string() || message["model"] == "<synthetic>" => {
            let is_limit = event["error"] == "rate_limit" || event["error"] == "billing_error";
            is_limit.then(|| limited(reader, None));
        }
        "assistant" => answer(reader, message, event["parent_tool_use_id"].is_null()),
        "user" => list(&message["content"]).iter().for_each(|block| reader.got(&block["content"])),
        "result" => result(reader, event),
        _ => {}
    }
}

fn limited(reader: &mut Reader, until: Option<i64>) {
    if until.is_some() || !matches!(reader.report, Report::RateLimited { .. }) {
        reader.report =
            Report::RateLimited { message: "the API refuses requests for now".into(), until };
    }
}

/// One answer comes as one event for each of its blocks. A sub-agent's is not of the main conversation.
fn answer(reader: &mut Reader, message: &Value, is_main: bool) {
    if reader.is_new(&message["id"]) {
        reader.count_call();
        if is_main {
            reader.usage.context_tokens = Some(sum(&message["usage"], INPUT));
        }
        reader
            .add_tokens(sum(&message["usage"], INPUT), sum(&message["usage"], &["output_tokens"]));
    }
    reader.worked("");
    for block in list(&message["content"]) {
        match text(&block["type"]) {
            "text" => reader.said(text(&block["text"])),
            "tool_use" => reader.did(text(&block["name"]), &block["input"]),
            _ => {}
        }
    }
}

fn result(reader: &mut Reader, event: &Value) {
    // `total_cost_usd` includes what a resumed conversation cost before.
    match event["model_usage_since_last_result"].as_object() {
        Some(models) => models.values().for_each(|model| reader.add_cost(&model["costUSD"])),
        None => {
            reader.usage.cost_usd = None;
            reader.add_cost(&event["total_cost_usd"]);
        }
    }
    // An answer's own count of output tokens is taken before it is written.
    reader.settled.0 = reader.settled.0.saturating_add(sum(&event["usage"], INPUT));
    reader.settled.1 = reader.settled.1.saturating_add(sum(&event["usage"], &["output_tokens"]));
    reader.set_tokens(reader.settled.0, reader.settled.1);

    if reader.usage.context_tokens.is_none_or(|tokens| tokens == 0) {
        reader.estimate_context();
    }
    for refused in list(&event["permission_denials"]) {
        reader.was_denied(denial(text(&refused["tool_name"]), &refused["tool_input"]));
    }
    // If the job ends in time, it takes another turn and gives another result.
    reader.gave_up = reader.open_calls.values().next().map(|job| {
        format!("it ended its turn while this still ran in the background: {}", text(&job.input))
    });

    let said =
        event["result"].as_str().or(event["errors"][0].as_str()).unwrap_or(text(&event["subtype"]));
    match reader.report {
        _ if event["subtype"] == "error_max_budget_usd" => reader.finish(Report::OverBudget),
        _ if event["is_error"] != true && event["subtype"] == "success" => {
            if said != reader.summary {
                reader.said(said);
            }
            reader.succeed();
        }
        Report::RateLimited { until, .. } => reader.fail(said, true, until),
        _ => reader.fail(said, event["api_error_status"] == 429, None),
    }
}
