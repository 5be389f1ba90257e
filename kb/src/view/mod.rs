//! The board as people look at it. Each file reads one thing and renders it;
//! `kb watch` and `kb-web` show the same, and act through [`Action`].

mod card;
pub mod counts;
pub mod graph;
pub mod progress;
pub mod report;
pub mod screen;
pub mod status;

pub use card::Card;

use crate::context::Context;
use anyhow::Result;
use kb_board::rules::{notes, review, steer};
use kb_board::*;
use kb_host::Home;
use serde::Deserialize;

/// What a person can do to a task from a view.
#[derive(Deserialize)]
#[serde(tag = "action", content = "text", rename_all = "snake_case", deny_unknown_fields)]
pub enum Action {
    Unblock,
    Cancel,
    Accept,
    Reject(String),
    Comment(String),
}

impl Action {
    pub fn apply(&self, cx: &Context, task: TaskId) -> Result<Task> {
        let (by, author) = (&cx.actor, cx.actor.name());
        let mut changed = cx.change(&[TaskRef::Id(task)], |tx, name| match self {
            Self::Unblock => steer::unblock(tx, name, by),
            Self::Cancel => steer::cancel(tx, name, by),
            Self::Accept => review::accept(tx, name, by),
            Self::Reject(reason) => review::reject(tx, name, reason, by),
            Self::Comment(body) => {
                notes::comment(tx, name, &author, body.clone(), by).and_then(|_| tx.task(task))
            }
        })?;
        Ok(changed.remove(0))
    }
}

/// The last `bytes` of each of a run's logs: from its files if they are here, or else from the board.
pub fn log_tail(home: &Home, board: &mut Board, run: RunId, bytes: usize) -> Result<String> {
    let dir = home.run_dir(run);
    let logs = if dir.path().exists() {
        dir.salvage(Source::Request)
    } else {
        board.read(|tx| tx.salvage(run))?.unwrap_or_default()
    };
    Ok(logs.logs(bytes))
}
