//! `hermes chat --quiet`. It has no event stream: at the end it prints its
//! answer, or its error, on stdout, and its session's id on stderr.

use super::trouble::LONG_WAIT_MILLIS;
use super::{Reader, Report, Tokens};
use crate::Event;
use crate::outage;
use kb_board::Outage;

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
        reader.fail(line.trim(), None, None);
    } else if (is_notice && is_first) || (reader.is_final && reader.report != Report::Success) {
        reader.warned(line.trim());
    } else if is_first && (line.starts_with("API call failed") || is_http_error(line)) {
        reader.fail_in_words(line.trim());
    } else if is_first && line.starts_with("Billing or credits exhausted") {
        reader.fail(line.trim(), Some(Outage::Credit), None);
    } else if !(is_first && line.trim().is_empty()) {
        reader.take(Event::Said { text: line.into(), is_piece: true });
        settle(reader);
    }
}

pub fn stderr(reader: &mut Reader, line: &str) {
    if let Some(error) = line.strip_prefix("Error: ")
        && !reader.has_worked
    {
        reader.fail_in_words(error.trim());
    } else if let Some(id) = line.strip_prefix("session_id: ") {
        reader.conversation(id.trim());
        settle(reader);
    }
}

/// Its calls and its waits are told only in a log that all its sessions share. A new
/// session is known there by the start of its prompt.
pub fn journal(reader: &mut Reader, line: &str) {
    let Some((session, rest)) = line.split_once(" [").and_then(|(_, rest)| rest.split_once("] "))
    else {
        return;
    };
    let after = |label| Some(rest.split_once(label)?.1);
    let number =
        |label| after(label)?.split(|c: char| !c.is_ascii_digit()).next()?.parse::<u64>().ok();
    let opening = &reader.known.opening;
    let is_own_prompt = after(" msg=")
        .and_then(|quoted| quoted.get(1..))
        .is_some_and(|prompt| prompt.starts_with(opening));
    if reader.journal_tag.is_none() && is_own_prompt {
        reader.journal_tag = Some(session.into());
    }
    if reader.journal_tag.as_deref() != Some(session) {
        return;
    }
    if rest.starts_with("agent.conversation_loop: API call #") {
        let [input, cached, output] =
            [" in=", " cache=", " out="].map(|label| number(label).unwrap_or(0));
        reader.add_tokens(Tokens { input, cached, output });
        if !reader.is_final {
            reader.is_asleep = false;
            reader.report = Report::Unfinished;
        }
    } else if let Some(seconds) = number("agent.conversation_loop: Retrying API call in ")
        && let Some(error) = after(" error=")
        && let Some(outage) = outage::of(None, error)
    {
        reader.retries(error, outage, seconds >= LONG_WAIT_MILLIS / 1000, None);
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
