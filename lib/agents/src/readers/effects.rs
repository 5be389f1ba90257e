//! What each [`Event`] does to all that is known of a run, whichever agent it came from.

use super::{Reader, denial, head};
use crate::{Event, reads};
use kb_board::Report;
use serde_json::Value;

const SUMMARY_BYTES: usize = 1 << 20;
/// How much of a tool's input or output the transcript shows.
const TOOL_BYTES: usize = 2000;
const MOST_DENIALS: usize = 20;

impl Reader {
    pub(super) fn take(&mut self, event: Event) {
        match event {
            Event::Conversation { id } => self.on_conversation(&id),
            Event::Working => self.worked(""),
            Event::Said { text, is_piece: true } => self.on_words(&text),
            Event::Said { text, is_piece: false } => {
                self.stop_speaking();
                self.on_words(&text);
                self.stop_speaking();
            }
            Event::Called { tool, input } => self.on_call(&tool, &input),
            Event::Got { output } => {
                self.is_calling = false;
                self.write("  | ", &shortened(output.trim_end()));
            }
            Event::Warned { text } => self.write("! ", &shortened(&text)),
            Event::Denied(refused) => {
                let refused = denial(&refused.tool, &refused.input);
                let denials = &mut self.usage.denials;
                if denials.len() < MOST_DENIALS && !denials.contains(&refused) {
                    denials.push(refused);
                }
            }
            Event::Counted(tokens) => self.on_tokens(tokens),
            Event::Context { tokens } => self.usage.context_tokens = Some(tokens),
            Event::Billed { usd } => self.on_bill(usd),
            Event::Retrying { message, outage, is_long, until } => {
                self.on_retry(&message, outage, is_long, until)
            }
            Event::Succeeded => self.finish(Report::Success),
            Event::Failed { message, outage, until } => self.on_failure(&message, outage, until),
            Event::OverBudget => self.finish(Report::OverBudget),
        }
    }

    /// The id is later given back to the agent as an argument.
    fn on_conversation(&mut self, id: &str) {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
        if (1..200).contains(&id.len()) && !id.starts_with('-') && id.chars().all(is_plain) {
            self.usage.conversation_id = Some(id.into());
        }
    }

    /// The model is at work, so whatever was reported before is not the end.
    pub(super) fn worked(&mut self, activity: &str) {
        self.has_worked = true;
        self.is_final = false;
        self.is_asleep = false;
        self.failed_tries = 0;
        self.last_status = None;
        self.report = Report::Unfinished;
        let words: Vec<_> = head(activity, 200).split_whitespace().collect();
        if !words.is_empty() {
            self.usage.activity = Some(words.join(" "));
        }
    }

    fn on_words(&mut self, text: &str) {
        if !self.is_speaking {
            self.is_speaking = true;
            self.summary.clear();
        }
        self.summary += head(text, SUMMARY_BYTES - self.summary.len());
        self.transcript += text;
        self.has_last_word = true;
        let start = head(self.summary.trim_start(), 200).to_owned();
        self.worked(&start);
    }

    fn on_call(&mut self, tool: &str, input: &Value) {
        if let Some(paths) = &mut self.reads {
            paths.extend(reads::of_call(tool, input));
        }
        let telling = ["command", "file_path", "filePath", "path", "pattern"];
        let input = telling
            .iter()
            .find_map(|field| input[field].as_str())
            .or(input.as_str())
            .map_or_else(|| input.to_string(), Into::into);
        let act = format!("{tool}: {}", shortened(&input));
        if !self.is_calling {
            self.is_calling = true;
            self.rounds += 1;
        }
        self.has_last_word = false;
        self.worked(&act);
        self.write("> ", &act);
    }

    pub(super) fn finish(&mut self, report: Report) {
        self.stop_speaking();
        self.report = report;
        self.is_final = true;
    }

    pub(super) fn write(&mut self, mark: &str, text: &str) {
        self.stop_speaking();
        self.transcript.extend(text.lines().flat_map(|line| [mark, line, "\n"]));
    }

    pub(super) fn stop_speaking(&mut self) {
        if std::mem::take(&mut self.is_speaking) && !self.summary.ends_with('\n') {
            self.transcript.push('\n');
        }
    }
}

fn shortened(text: &str) -> String {
    match head(text, TOOL_BYTES) {
        start if start.len() == text.len() => text.into(),
        start => format!("{start} [… {} more bytes]", text.len() - start.len()),
    }
}
