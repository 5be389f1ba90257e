//! The board as people look at it. Each file reads one thing and renders it;
//! `kb watch` and `kb-web` show the same, and act through [`Action`].

pub mod graph;
pub mod progress;
pub mod report;
pub mod screen;
pub mod status;

use crate::context::Context;
use anyhow::Result;
use kb_board::rules::{notes, review, steer};
use kb_board::store::TaskFilter;
use kb_board::*;
use kb_host::Home;
use serde::{Deserialize, Serialize};

/// A task in a list, in few enough bytes that a page of them is small.
#[derive(Clone, Serialize)]
pub struct Card {
    pub task: TaskId,
    pub title: String,
    pub status: Status,
    pub assignee: Option<String>,
    /// Why it waits, how far it is, or its result.
    pub detail: String,
    /// These are of its open run.
    pub run: Option<RunId>,
    pub age_seconds: Option<u64>,
    pub progress: Option<Progress>,
    pub cost_usd: Option<f64>,
}

impl Card {
    pub fn of(tx: &Tx, task: Task) -> kb_board::Result<Self> {
        let run = task.run.map(|id| tx.run(id)).transpose()?.flatten();
        let news = run.as_ref().and_then(|run| run.note.clone().or(run.usage.activity.clone()));
        Ok(Self {
            detail: text::head(&news.unwrap_or_else(|| crate::table::detail(&task)), 400).into(),
            age_seconds: run.as_ref().map(|run| tx.now.wall.since(run.claimed_at).as_secs()),
            progress: run.as_ref().and_then(|run| run.progress),
            cost_usd: run.and_then(|run| run.usage.cost_usd),
            task: task.id,
            title: task.title,
            status: task.status,
            assignee: task.assignee,
            run: task.run,
        })
    }

    /// A page of one status: of finished tasks the newest first, and of others the oldest.
    pub fn column(
        tx: &Tx,
        status: Status,
        filter: &TaskFilter,
        after: TaskId,
        limit: u32,
    ) -> kb_board::Result<Vec<Self>> {
        let filter = TaskFilter {
            statuses: vec![status],
            newest_first: status.is_final(),
            ..filter.clone()
        };
        tx.tasks(&filter, after, limit)?.into_iter().map(|task| Self::of(tx, task)).collect()
    }

    /// Its age and progress, if it runs.
    pub fn pace(&self) -> String {
        let age = self
            .age_seconds
            .map(|seconds| crate::table::span(std::time::Duration::from_secs(seconds)));
        age.into_iter()
            .chain(self.progress.map(|progress| progress.to_string()))
            .collect::<Vec<_>>()
            .join("  ")
    }
}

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
        let (by, author) = (cx.by(), cx.author());
        let mut changed = cx.change(&[TaskRef::Id(task)], |tx, name| match self {
            Self::Unblock => steer::unblock(tx, name, by),
            Self::Cancel => steer::cancel(tx, name, by),
            Self::Accept => review::accept(tx, name, by),
            Self::Reject(reason) => review::reject(tx, name, reason, &author, by),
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
