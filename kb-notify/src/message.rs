//! What a notification says.

use kb_board::{Event, EventKind, Pause, Result, Tx, text};
use kb_config::{Sink, SinkKind};
use kb_host::{Home, Secrets};
use kb_ops::view::{Evidence, Risk, words};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

/// Of each text that a task or a worker wrote.
const ROOM: usize = kb_board::bounds::NOTE;

#[derive(Serialize, JsonSchema)]
pub struct Message {
    #[serde(flatten)]
    pub event: Event,
    title: Option<String>,
    reason: Option<String>,
    note: Option<String>,
    /// The answers that its question offers.
    options: Vec<String>,
    /// The command to type.
    next: String,
    /// All of the above, for a person.
    pub text: String,
    #[serde(skip)]
    pub linear_issue: Option<String>,
}

impl Message {
    /// `None` if the sink has no use for it.
    pub fn about(tx: &Tx, home: &Home, sink: &Sink, mut event: Event) -> Result<Option<Self>> {
        let task = event.task.map(|id| tx.task(id)).transpose()?;
        let linear_issue = task
            .as_ref()
            .and_then(|task| Some(task.metadata.as_ref()?["linear_issue"].as_str()?.to_owned()));
        if !sink.wants(&event, task.as_ref())
            || (sink.kind == SinkKind::Linear && linear_issue.is_none())
        {
            return Ok(None);
        }
        let secrets = home.secrets(home.config().ok().as_ref(), task.as_ref());
        mask(&mut event.payload, &secrets);
        let short = |whole: &str| {
            Some(text::inert(text::head(secrets.mask(whole).trim(), ROOM)))
                .filter(|text| !text.is_empty())
        };
        let runs = event.task.map(|id| tx.runs(id)).transpose()?.unwrap_or_default();
        let so_far = runs.iter().filter(|run| run.claimed_at <= event.at);
        let note = so_far.filter_map(|run| short(run.note.as_deref()?)).next_back();
        let unread = task
            .as_ref()
            .filter(|_| ["completed", "blocked", "review"].contains(&&*event.kind))
            .and_then(words::unread);
        let findings = task
            .as_ref()
            .filter(|_| event.kind == "review")
            .and_then(words::findings)
            .and_then(|text| short(&text));
        let evidence = task.as_ref().filter(|_| event.kind == "review").map(Evidence::of);
        let risk = evidence.as_ref().and_then(|evidence| evidence.risk);
        let evidence = evidence.and_then(|evidence| short(&evidence.lines().join("\n")));
        let title = task.and_then(|task| short(&task.title));
        let reason = short(event.gist());
        let id = event.task.unwrap_or_default();
        let options: Vec<String> =
            serde_json::from_value(event.payload["options"].clone()).unwrap_or_default();
        let (headline, next) = match (event.kind.parse(), event.payload["profile"].as_str()) {
            (Ok(EventKind::Paused), profile) => {
                let pause =
                    Pause { scope: profile.unwrap_or(Pause::BOARD).into(), ..Pause::default() };
                (format!("Paused: {}", pause.who()), pause.remedy())
            }
            (Ok(EventKind::GaveUp), _) => (format!("Task {id} gave up"), format!("unblock {id}")),
            (Ok(EventKind::Blocked), _) if !options.is_empty() => {
                (format!("Task {id} is blocked"), format!("answer {id} NUMBER"))
            }
            (Ok(EventKind::Blocked), _) => {
                (format!("Task {id} is blocked"), format!("unblock {id}"))
            }
            (Ok(EventKind::Review), _) if risk == Some(Risk::Flagged) => {
                (format!("Task {id} is flagged, and waits for review"), format!("diff {id}"))
            }
            (Ok(EventKind::Review), _) if risk == Some(Risk::Empty) => {
                (format!("Task {id} has changed nothing"), format!("log {id}"))
            }
            (Ok(EventKind::Review), _) => {
                (format!("Task {id} is ready for review"), format!("accept {id}"))
            }
            (Ok(EventKind::LandingWaits), _) => {
                (format!("Task {id} cannot land"), format!("show {id}"))
            }
            (Ok(EventKind::Stuck), _) => ("Something is stuck".into(), "review".into()),
            (Ok(EventKind::LowDisk), _) => ("The disk is nearly full".into(), "status".into()),
            _ if event.task.is_some() => {
                (format!("Task {id}: {}", event.kind), format!("show {id}"))
            }
            _ => (format!("The board: {}", event.kind), "status".into()),
        };
        let next = home.command(next);
        let until = event.payload["until"].as_str().map(Into::into);
        let label = if event.payload["summary"].is_string() { "Summary" } else { "Reason" };
        let parts = [
            ("Task", &title),
            (label, &reason),
            ("Options", &words::options(&options)),
            ("Fix", &event.payload["fix"].as_str().and_then(short)),
            ("Until", &until),
            ("Last note", &note),
            ("Note", &unread),
            ("Change", &evidence),
            ("Review", &findings),
            ("Next", &Some(next.clone())),
        ];
        let lines = parts
            .into_iter()
            .filter_map(|(label, part)| Some(format!("\n{label}: {}", part.as_ref()?)));
        let text = headline + &lines.collect::<String>();
        Ok(Some(Self { event, title, reason, note, options, next, text, linear_issue }))
    }
}

fn mask(payload: &mut Value, secrets: &Secrets) {
    match payload {
        Value::String(text) => *text = secrets.mask(text),
        Value::Array(items) => items.iter_mut().for_each(|item| mask(item, secrets)),
        Value::Object(fields) => fields.values_mut().for_each(|field| mask(field, secrets)),
        _ => {}
    }
}
