//! `[notify.NAME]`: where events go, and which.

use kb_board::time::Window;
use kb_board::{Argv, Event, EventKind, Outcome, Task};
use serde::Deserialize;
use serde_json::Value;
use std::path::PathBuf;

kb_board::names! {
    pub enum SinkKind { Exec = "exec", Webhook = "webhook", Slack = "slack", Linear = "linear" }
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sink {
    pub kind: SinkKind,
    pub command: Option<Argv>,
    pub url: Option<Secret>,
    /// A webhook's signing secret, or Linear's API key.
    pub secret: Option<Secret>,
    pub timeout: Option<Window>,
    events: Option<Vec<String>>,
    tenant: Option<String>,
    assignee: Option<String>,
}

/// Where to find a value that is never printed.
#[derive(Clone, Deserialize)]
#[serde(try_from = "Value")]
pub enum Secret {
    Given(String),
    Env(String),
    File(PathBuf),
}

impl TryFrom<Value> for Secret {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let only = value
            .as_object()
            .filter(|table| table.len() == 1)
            .and_then(|table| table.iter().next());
        match (value.as_str(), only.map(|(key, name)| (key.as_str(), name.as_str()))) {
            (Some(text), _) => Ok(Self::Given(text.into())),
            (_, Some(("env", Some(name)))) => Ok(Self::Env(name.into())),
            (_, Some(("file", Some(path)))) => Ok(Self::File(path.into())),
            _ => Err(r#"write { env = "NAME" } or { file = "PATH" }"#),
        }
    }
}

impl std::fmt::Debug for Secret {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("a secret")
    }
}

/// What needs a person.
const USUAL: [EventKind; 7] = [
    EventKind::GaveUp,
    EventKind::Blocked,
    EventKind::Review,
    EventKind::Paused,
    EventKind::LandingWaits,
    EventKind::LowDisk,
    EventKind::Stuck,
];

impl Sink {
    pub(super) fn check(&self, name: &str) -> Result<(), String> {
        if name.is_empty() || !name.chars().all(|c| c.is_alphanumeric() || "-_".contains(c)) {
            return Err("must be named with letters, digits, - and _".into());
        }
        let (needed, unused): (&[&str], &[&str]) = match self.kind {
            SinkKind::Exec => (&["command"], &["url", "secret"]),
            SinkKind::Webhook => (&["url"], &["command"]),
            SinkKind::Slack => (&["url"], &["command", "secret"]),
            SinkKind::Linear => (&["secret"], &["command"]),
        };
        for (key, is_set) in [
            ("command", self.command.is_some()),
            ("url", self.url.is_some()),
            ("secret", self.secret.is_some()),
        ] {
            if (if is_set { unused } else { needed }).contains(&key) {
                return Err(format!(
                    "of kind {} {} `{key}`",
                    self.kind,
                    if is_set { "takes no" } else { "needs a" }
                ));
            }
        }
        if let Some(Secret::Given(_)) = self.secret {
            return Err(
                r#"may not hold its `secret`; write { env = "NAME" } or { file = "PATH" }"#.into(),
            );
        }
        let is_known = |kind: &str| {
            kind == "*" || kind.parse::<EventKind>().is_ok() || kind.parse::<Outcome>().is_ok()
        };
        match self.events.iter().flatten().find(|kind| !is_known(kind)) {
            Some(kind) => Err(format!("has {kind:?} in `events`, which is no kind of event")),
            None => Ok(()),
        }
    }

    /// Imported history is no news.
    pub fn wants_kind(&self, event: &Event) -> bool {
        event.payload["imported"] != true
            && match &self.events {
                Some(kinds) => kinds.iter().any(|kind| kind == "*" || *kind == event.kind),
                // A probe that fails is no news: it has been told that the profile cools down.
                None if event.payload["strikes"].as_u64() > Some(1) => false,
                None => USUAL.iter().any(|kind| kind.as_str() == event.kind),
            }
    }

    /// A pause holds up every tenant, and a delegated task is its caller's to judge.
    pub fn wants(&self, event: &Event, task: Option<&Task>) -> bool {
        let fits = |wanted: &Option<String>, given: Option<&str>| {
            wanted.is_none() || wanted.as_deref() == given
        };
        match task {
            Some(task) if event.kind != EventKind::Paused.as_str() => {
                fits(&self.tenant, task.tenant.as_deref())
                    && fits(&self.assignee, task.assignee.as_deref())
                    && (!task.delegated || self.events.is_some())
            }
            _ => event.payload["profile"]
                .as_str()
                .is_none_or(|profile| fits(&self.assignee, Some(profile))),
        }
    }
}
