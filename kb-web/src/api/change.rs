//! What the page changes.

use super::needs::Decision;
use super::query::number;
use crate::site::Site;
use anyhow::Result;
use kb_board::*;
use kb_cli::input;
use kb_ops::land::Choice;
use kb_ops::view::words;
use kb_ops::{Change, Client, Remark};
use kb_stages::take::take;
use serde::Deserialize;
use serde_json::{Value, json};

/// What can be done to a task whether or not it needs a person.
#[derive(Deserialize)]
#[serde(tag = "action", content = "text", rename_all = "snake_case", deny_unknown_fields)]
enum Action {
    Cancel,
    Revert,
    Reject(String),
    Comment(String),
    Interrupt(String),
    Edit {
        fields: Box<Spec>,
        unset: Vec<String>,
    },
    Reopen(Option<String>),
    /// With the target, if that is not the usual one.
    Land(Option<String>),
    Take,
    /// These three end a takeover.
    Release,
    Complete(Option<String>),
    Block(String),
}

impl Action {
    /// Returns what to tell the person, if the task's new status does not say it all.
    fn apply(self, client: &Client, task: TaskRef) -> Result<Option<String>> {
        let comment = |body, interrupts| {
            let sent = client
                .comment(std::slice::from_ref(&task), Remark { body, author: None, interrupts })?;
            Ok(sent.first().map(words::delivery))
        };
        let give = |kind, text| {
            client.give_verdict(Some(vec![task.clone()]), Verdict::new(kind, text)).map(|_| None)
        };
        let change = match self {
            Self::Comment(body) => return comment(body, false),
            Self::Interrupt(body) => return comment(body, true),
            Self::Take => {
                return Ok(Some(
                    take(&client.home, &task, &client.actor, None)?.directions(&client.home),
                ));
            }
            Self::Edit { fields, unset } => {
                let unset = unset
                    .iter()
                    .map(|name| name.parse().map_err(Error::Invalid))
                    .collect::<Result<_, _>>()?;
                let edited =
                    client.change_one(task, Change::Edit { spec: fields.clone(), unset })?;
                let doubts = client.doubts_of_edit(&fields, &[edited]);
                return Ok(Some(
                    ["Saved.".into()].into_iter().chain(doubts).collect::<Vec<String>>().join("\n"),
                ));
            }
            Self::Reopen(reason) => return client.reopen(&[task], reason.as_deref()).map(|_| None),
            Self::Land(onto) => {
                let queued = client.land(&[task], &Choice { onto, method: None })?;
                return Ok((!queued.warnings.is_empty()).then(|| queued.warnings.join("\n")));
            }
            Self::Complete(summary) => return give(VerdictKind::Completed, summary),
            Self::Block(reason) => return give(VerdictKind::Blocked, Some(reason)),
            Self::Release => Change::Release,
            Self::Revert => return Ok(Some(client.revert(&task)?.1)),
            Self::Cancel => Change::Cancel,
            Self::Reject(reason) => Change::Reject(reason),
        };
        client.change_one(task, change).map(|_| None)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Pausing {
    profile: Option<String>,
    reason: Option<String>,
}

/// `None` if there is no such thing.
pub fn post(site: &Site, path: &str, body: &[u8]) -> Result<Option<Value>> {
    let client = &site.client;
    Ok(Some(match path.split('/').collect::<Vec<_>>()[..] {
        ["api", "tasks"] => {
            let batch = client.add(vec![input::parse(1, body)?])?;
            json!({"task": batch.tasks[0].id, "told": batch.warnings.join("\n")})
        }
        ["api", "goals"] => json!({"task": client.plan_from(input::parse(1, body)?)?}),
        ["api", "needs"] => json!({"told": input::parse::<Decision>(1, body)?.apply(client)?}),
        ["api", "pause"] => {
            let Pausing { profile, reason } = input::parse(1, body)?;
            let pause =
                |tx: &Tx| rules::pause::pause(tx, profile.as_deref(), reason, &client.actor);
            json!({"told": format!("Paused {}. What is running goes on.", client.home.open()?.write(pause)?.who())})
        }
        ["api", "task", id] => {
            let task = TaskRef::Id(number(id)?);
            let told = input::parse::<Action>(1, body)?.apply(client, task.clone())?;
            json!({"status": client.home.open()?.read(|tx| tx.in_brief(&task))?.status, "told": told})
        }
        _ => return Ok(None),
    }))
}
