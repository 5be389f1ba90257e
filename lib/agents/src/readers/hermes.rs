//! `hermes chat --quiet`. It has no event stream: at the end it prints its
//! answer, or its error, on stdout, and its session's id on stderr.

use super::{Reader, Report, speaks_of_a_limit};

/// How it starts an answer that is really its own account of giving up. It then exits with 0.
const GIVING_UP: [&str; 11] = [
    "Response truncated due to",
    "First response truncated due to",
    "Stream repeatedly dropped",
    "Incomplete REASONING_SCRATCHPAD",
    "Codex response remained incomplete",
    "Model generated invalid tool call",
    "Context length exceeded",
    "Context overflow and auto-compaction",
    "Request payload too large",
    "Invalid API response after",
    "⚠️ **Thinking Budget Exhausted",
];

pub fn stdout(reader: &mut Reader, line: &str) {
    let is_notice = line.trim_start().starts_with('⚠');
    let is_first = reader.summary.is_empty();
    let gives_up = is_first && GIVING_UP.iter().any(|start| line.starts_with(start));
    if gives_up || (is_notice && line.contains("Reached maximum iterations")) {
        // It goes on to print a summary, and exits with 0.
        reader.has_worked = true;
        reader.fail(line.trim(), false, None);
    } else if (is_notice && is_first)
        || !matches!(reader.report, Report::Unfinished | Report::Success)
    {
        reader.warned(line.trim());
    } else if is_first && (line.starts_with("API call failed") || is_http_error(line)) {
        reader.fail(line.trim(), speaks_of_a_limit(line), None);
    } else if is_first && line.starts_with("Billing or credits exhausted") {
        reader.fail(line.trim(), true, None);
    } else if !(is_first && line.trim().is_empty()) {
        reader.said_more(line);
        settle(reader);
    }
}

pub fn stderr(reader: &mut Reader, line: &str) {
    if let Some(error) = line.strip_prefix("Error: ")
        && !reader.has_worked
    {
        reader.fail(error.trim(), speaks_of_a_limit(error), None);
    } else if let Some(id) = line.strip_prefix("session_id: ") {
        reader.conversation(id.trim());
        settle(reader);
    }
}

/// The answer and the id may arrive in either order.
fn settle(reader: &mut Reader) {
    if reader.report == Report::Unfinished
        && reader.has_worked
        && reader.usage.conversation_id.is_some()
    {
        reader.report = Report::Success;
        reader.is_final = true;
    }
}

fn is_http_error(line: &str) -> bool {
    let status = line.strip_prefix("HTTP ").and_then(|rest| rest.split_once(':'));
    status.is_some_and(|(status, _)| matches!(status.parse(), Ok(400..600)))
}
