//! Reading an agent's output, a line at a time and in bounded memory.
//!
//! A reader turns what it knows of a line into [`Event`]s, and ignores the rest. It looks for
//! failures only where the agent reports its own, never in what a tool printed
//! or the model said.

mod claude;
mod codex;
mod effects;
mod gemini;
mod hermes;
mod opencode;
mod tokens;
mod trouble;

use crate::{Event, Tokens};
use kb_board::limits::Prices;
use kb_board::{Agent, Denial, Report, Usage};
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};

const MESSAGE_BYTES: usize = 400;

/// What is known of a run before its agent prints anything.
#[derive(Default)]
pub struct Known {
    /// The input, cached and output tokens of the conversation's earlier runs.
    pub earlier: (u64, u64, u64),
    /// The `max_iterations` that it was told.
    pub own_limit: Option<u32>,
    pub prices: Option<Prices>,
    /// When it started, in milliseconds since the Unix epoch. What is older in a journal is not its own.
    pub since: i64,
    /// The conversation that it carries on, and how its prompt begins.
    pub resumes: Option<String>,
    pub opening: String,
}

pub struct Reader {
    agent: Agent,
    known: Known,
    pub usage: Usage,
    pub report: Report,
    /// The report is the agent's last word, and it should now exit.
    pub is_final: bool,
    /// It has begun a long wait for its model service.
    pub is_asleep: bool,
    /// The model has answered at least once.
    pub has_worked: bool,
    /// How often it has called tools, counting those called together once.
    pub rounds: u32,
    is_calling: bool,
    /// If the caller wants them: the paths that it may have read, as it wrote them.
    pub reads: Option<BTreeSet<String>>,
    /// The last thing that it said.
    pub summary: String,
    /// What it said and did, since the caller last emptied this.
    pub transcript: String,
    tokens: Tokens,
    /// Those of the turns that have ended.
    settled: Tokens,
    /// What it says that it has cost, and the tokens that this covers.
    billed: Option<(f64, Tokens)>,
    /// The id of the last call that its journal told of.
    last_journal_id: String,
    /// What marks its lines in a journal that it shares.
    journal_tag: Option<String>,
    /// Its requests that have failed since the model last answered, and the last one's HTTP status.
    failed_tries: u32,
    last_status: Option<u64>,
    /// The id of the last message or item, to tell a new one from a repeat.
    last_id: String,
    /// The last thing in the transcript is text that may go on.
    is_speaking: bool,
    /// It has said something since its last call of a tool.
    has_last_word: bool,
    /// Why it has stopped short, though it will go on to report success.
    gave_up: Option<String>,
    /// The calls and background jobs that have no result yet, by id: their tool, and what they were given.
    open_calls: BTreeMap<String, Denial>,
}

impl Reader {
    pub fn new(agent: Agent, known: Known) -> Self {
        Self {
            journal_tag: known.resumes.clone(),
            known,
            gave_up: None,
            has_last_word: false,
            open_calls: BTreeMap::new(),
            agent,
            tokens: Tokens::default(),
            settled: Tokens::default(),
            billed: None,
            last_journal_id: String::new(),
            failed_tries: 0,
            last_status: None,
            is_asleep: false,
            usage: Usage::default(),
            report: Report::Unfinished,
            is_final: false,
            has_worked: false,
            rounds: 0,
            is_calling: false,
            reads: None,
            summary: String::new(),
            transcript: String::new(),
            last_id: String::new(),
            is_speaking: false,
        }
    }

    pub fn stdout(&mut self, line: &[u8]) {
        let line = String::from_utf8_lossy(line);
        let read = match self.agent {
            Agent::Claude => claude::read,
            Agent::Codex => codex::read,
            Agent::Gemini => gemini::read,
            Agent::Opencode => opencode::read,
            Agent::Hermes => return hermes::stdout(self, &line),
            // `kb-acp` prints the events themselves.
            Agent::Acp => {
                return serde_json::from_str(&line).into_iter().for_each(|event| self.take(event));
            }
        };
        match serde_json::from_str(&line) {
            Ok(event @ Value::Object(_)) => read(self, &event),
            _ if line.starts_with('{') || line.trim().is_empty() => {}
            _ => self.write("", line.trim_end()),
        }
    }

    pub fn stderr(&mut self, line: &[u8]) {
        let line = String::from_utf8_lossy(line);
        match self.agent {
            Agent::Hermes => hermes::stderr(self, &line),
            Agent::Gemini => gemini::stderr(self, &line),
            Agent::Claude | Agent::Codex | Agent::Opencode | Agent::Acp => {}
        }
    }

    /// Where in its own folder the agent keeps a journal that says more than its output,
    /// once that is known. A part of the path that starts with `*` stands for any such ending.
    pub fn journal_path(&self) -> Option<String> {
        let id = self.usage.conversation_id.as_deref();
        match self.agent {
            Agent::Codex => Some(format!("sessions/*/*/*/*-{}.jsonl", id?)),
            Agent::Gemini => Some(format!("tmp/*/chats/*-{}.jsonl", head(id?, 8))),
            Agent::Hermes => Some("logs/agent.log".into()),
            Agent::Claude | Agent::Opencode | Agent::Acp => None,
        }
    }

    pub fn journal(&mut self, line: &[u8]) {
        let line = String::from_utf8_lossy(line);
        let record = || serde_json::from_str(&line).unwrap_or_default();
        match self.agent {
            Agent::Codex => codex::journal(self, &record()),
            Agent::Gemini => gemini::journal(self, &record()),
            Agent::Hermes => hermes::journal(self, &line),
            Agent::Claude | Agent::Opencode | Agent::Acp => {}
        }
    }

    fn is_new(&mut self, id: &Value) -> bool {
        let id = id.to_string();
        let is_new = id != self.last_id;
        self.last_id = id;
        is_new
    }

    fn conversation(&mut self, id: &str) {
        self.take(Event::Conversation { id: id.into() });
    }

    fn said(&mut self, text: &str) {
        self.take(Event::Said { text: text.into(), is_piece: false });
    }

    fn did(&mut self, tool: &str, input: &Value) {
        self.take(Event::Called { tool: tool.into(), input: input.clone() });
    }

    /// A tool's output: a string, or a list of blocks with text.
    fn got(&mut self, output: &Value) {
        let blocks = list(output).iter().map(|block| text(&block["text"]));
        let output =
            output.as_str().map_or_else(|| blocks.collect::<Vec<_>>().join("\n"), Into::into);
        self.take(Event::Got { output });
    }

    fn warned(&mut self, message: &str) {
        self.take(Event::Warned { text: message.into() });
    }

    fn called(&mut self, id: &Value, tool: &str, input: &Value) {
        if self.open_calls.len() < 1000 {
            self.open_calls.insert(text(id).into(), denial(tool, input));
        }
    }

    /// Its claim of success, which stands unless it has given up.
    fn succeed(&mut self) {
        match self.gave_up.take() {
            Some(why) => self.fail(&why, None, None),
            None => self.take(Event::Succeeded),
        }
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn sum(object: &Value, fields: &[&str]) -> u64 {
    fields.iter().filter_map(|field| object[field].as_u64()).fold(0, u64::saturating_add)
}

fn head(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// Keeps the first few fields of the input, and the start of each.
fn denial(tool: &str, input: &Value) -> Denial {
    let cut = |value: &Value| match value {
        Value::String(whole) => head(whole, MESSAGE_BYTES).into(),
        Value::Array(_) | Value::Object(_) => head(&value.to_string(), MESSAGE_BYTES).into(),
        plain => plain.clone(),
    };
    let input = match input.as_object() {
        Some(fields) => {
            fields.iter().take(8).map(|(name, value)| (head(name, 100), cut(value))).collect()
        }
        None => cut(input),
    };
    Denial { tool: head(tool, 100).into(), input }
}
