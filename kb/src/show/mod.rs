//! `kb show`: all that the board has on a task.

mod story;

use crate::context::Context;
use crate::view::graph;
use anyhow::Result;
use kb_board::{
    Attachment, Board, Comment, EventKind, Outcome, Role, Run, RunId, Salvage, Task, TaskId,
    TaskRef, Tx,
};
use kb_host::Home;
use serde::Serialize;
use std::path::PathBuf;

#[derive(Serialize)]
pub struct Shown {
    #[serde(flatten)]
    task: Task,
    workspace_path: Option<PathBuf>,
    children: Vec<TaskId>,
    comments: Vec<Comment>,
    attachments: Vec<Attachment>,
    runs: Vec<Attempt>,
    /// Its nearest relatives, with their titles.
    #[serde(skip)]
    relatives: graph::Nodes,
}

#[derive(Serialize)]
struct Attempt {
    #[serde(flatten)]
    run: Run,
    salvage: Option<Salvage>,
    /// Its latest heartbeats that had news, oldest first.
    notes: Vec<Note>,
    delegated: Vec<Delegate>,
}

#[derive(Serialize)]
struct Note {
    at: kb_board::time::Time,
    note: String,
}

/// A run that another delegated to, with those below it.
#[derive(Serialize)]
struct Delegate {
    task: TaskId,
    run: RunId,
    title: String,
    role: Role,
    outcome: Option<Outcome>,
    cost_usd: Option<f64>,
    delegated: Vec<Delegate>,
}

impl Delegate {
    fn below(tx: &Tx, parent: RunId) -> kb_board::Result<Vec<Self>> {
        let node = |Run { id, task, role, outcome, usage, .. }| {
            let (title, delegated) = (tx.task(task)?.title, Self::below(tx, id)?);
            Ok(Self { task, run: id, title, role, outcome, cost_usd: usage.cost_usd, delegated })
        };
        tx.delegates(parent)?.into_iter().map(node).collect()
    }
}

pub fn run(cx: &Context, names: &[TaskRef]) -> Result<()> {
    let mut board = cx.home.open()?;
    for name in names {
        let shown = Shown::fetch(&mut board, &cx.home, name)?;
        cx.print(&shown, &shown)?;
    }
    Ok(())
}

impl Shown {
    /// Its attachments are put where it says that they are.
    pub fn fetch(board: &mut Board, home: &Home, name: &TaskRef) -> Result<Self> {
        let mut shown = board.read(|tx| Self::read(tx, home, name))?;
        for kept in &mut shown.attachments {
            kept.path = home.fetch(board, kept)?.display().to_string();
        }
        Ok(shown)
    }

    fn read(tx: &Tx, home: &Home, name: &TaskRef) -> kb_board::Result<Self> {
        let task = tx.named(name)?;
        let events = tx.latest_events(task.id, 100)?;
        let attempt = |run: Run| {
            let beats = events.iter().filter(|event| {
                event.run == Some(run.id) && event.kind == EventKind::Heartbeat.as_str()
            });
            let mut notes: Vec<_> = beats
                .filter_map(|event| {
                    Some(Note { at: event.at, note: event.payload["note"].as_str()?.into() })
                })
                .collect();
            notes.dedup_by(|later, earlier| later.note == earlier.note);
            Ok(Attempt {
                notes: notes.split_off(notes.len().saturating_sub(8)),
                salvage: tx.salvage(run.id)?,
                delegated: Delegate::below(tx, run.id)?,
                run,
            })
        };
        Ok(Self {
            workspace_path: task
                .workspace
                .as_ref()
                .map(|workspace| home.workspace(task.id, workspace)),
            children: tx.children(task.id)?,
            relatives: graph::around(tx, task.id, 20)?,
            comments: tx.comments(task.id)?,
            attachments: tx.attachments(task.id)?,
            runs: tx.runs(task.id)?.into_iter().map(attempt).collect::<kb_board::Result<_>>()?,
            task,
        })
    }
}
