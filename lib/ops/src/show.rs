//! All that the board has on a task.

use crate::Client;
use crate::view::{Refusal, graph, words};
use anyhow::Result;
use kb_board::rules::goal;
use kb_board::{
    Attachment, Board, Comment, Event, EventKind, Outcome, Role, Run, RunId, Salvage, Task, TaskId,
    TaskRef, Tx,
};
use schemars::JsonSchema;
use serde::Serialize;
use std::path::PathBuf;

#[derive(Serialize, JsonSchema)]
pub struct Shown {
    #[serde(flatten)]
    pub task: Task,
    pub workspace_path: Option<PathBuf>,
    /// The clean-ups since it last ran.
    #[serde(skip)]
    pub collected: Vec<Event>,
    /// What to know of its work: that it is empty, not whole, or not all on its branch.
    pub caveats: Vec<String>,
    pub children: Vec<TaskId>,
    /// The tasks that cannot start or land until it has been reviewed.
    pub holds_up: Vec<TaskId>,
    /// How far its work has got towards a branch, in words.
    pub landing_note: Option<String>,
    /// The landing runs that began with it, or that have decided something of it.
    pub landing_runs: Vec<Run>,
    /// The runs in which an agent has reviewed it, and what they have cost together.
    pub reviews: Vec<Run>,
    pub review_cost_usd: Option<f64>,
    /// For a goal: how far it has got, and its tasks, drafts included.
    pub standing: Option<goal::Standing>,
    pub tasks: Vec<graph::Node>,
    /// Why it waits, or its result.
    #[serde(skip)]
    pub detail: String,
    pub comments: Vec<Comment>,
    pub attachments: Vec<Attachment>,
    pub runs: Vec<Attempt>,
    /// Its nearest relatives, with their titles.
    #[serde(skip)]
    pub relatives: graph::Nodes,
}

#[derive(Serialize, JsonSchema)]
pub struct Attempt {
    #[serde(flatten)]
    pub run: Run,
    pub salvage: Option<Salvage>,
    /// Its latest heartbeats that had news, oldest first.
    pub notes: Vec<Note>,
    pub delegated: Vec<Delegate>,
    /// Its `denials`, each with the config that would allow it.
    pub refusals: Vec<Refusal>,
}

#[derive(Serialize, JsonSchema)]
pub struct Note {
    pub at: kb_board::time::Time,
    pub note: String,
}

/// A run that another delegated to, with those below it.
#[derive(Serialize, JsonSchema)]
pub struct Delegate {
    pub task: TaskId,
    pub run: RunId,
    pub title: String,
    pub role: Role,
    pub outcome: Option<Outcome>,
    pub cost_usd: Option<f64>,
    pub delegated: Vec<Delegate>,
}

impl Delegate {
    fn below(tx: &Tx, parent: RunId) -> kb_board::Result<Vec<Self>> {
        let node = |Run { id, task, role, outcome, usage, .. }| {
            let title = tx.task(task)?.title;
            let delegated = Self::below(tx, id)?;
            Ok(Self { task, run: id, title, role, outcome, cost_usd: usage.cost_usd, delegated })
        };
        tx.delegates(parent)?.into_iter().map(node).collect()
    }
}

impl Client {
    /// The attachments are put where it says that they are.
    pub fn show(&self, board: &mut Board, name: &TaskRef) -> Result<Shown> {
        let mut shown = board.read(|tx| Shown::read(tx, self, name))?;
        for kept in &mut shown.attachments {
            kept.path = self.home.fetch(board, kept)?.display().to_string();
        }
        Ok(shown)
    }
}

impl Shown {
    fn read(tx: &Tx, client: &Client, name: &TaskRef) -> kb_board::Result<Self> {
        let home = &client.home;
        let task = client.look_up(tx, name)?;
        let mut relatives = graph::around(tx, task.id, 20)?;
        if let Some(visible) = client.visible(tx)? {
            relatives.retain(|id, _| visible.contains(id));
        }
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
                refusals: Refusal::all(tx, &run)?,
                run,
            })
        };
        let reviews = tx.review_runs(task.id)?;
        let lately =
            events.iter().rev().take_while(|event| event.kind != EventKind::Claimed.as_str());
        Ok(Self {
            collected: lately
                .filter(|event| event.kind == EventKind::Collected.as_str())
                .cloned()
                .collect(),
            workspace_path: task
                .workspace
                .as_ref()
                .map(|workspace| home.workspace(task.id, workspace)),
            caveats: words::caveats(&task),
            children: tx.children(task.id)?,
            holds_up: words::holds_up(tx, &task)?,
            landing_note: words::landing(&task),
            standing: goal::standing(tx, &task)?,
            tasks: tx.tasks_of(task.id)?.iter().map(|part| graph::node(part).1).collect(),
            review_cost_usd: reviews
                .iter()
                .filter_map(|run| run.usage.cost_usd)
                .reduce(|sum, cost| sum + cost),
            reviews,
            landing_runs: landing_runs(tx, &task, &events)?,
            detail: words::detail_with_relatives(tx, &task)?,
            relatives,
            comments: tx.comments(task.id)?,
            attachments: tx.attachments(task.id)?,
            runs: tx.runs(task.id)?.into_iter().map(attempt).collect::<kb_board::Result<_>>()?,
            task,
        })
    }
}

fn landing_runs(tx: &Tx, task: &Task, events: &[Event]) -> kb_board::Result<Vec<Run>> {
    let mut runs = tx.landing_runs(task.id)?;
    let telling = [EventKind::Landed, EventKind::SentBack, EventKind::LandingWaits];
    let told = events.iter().filter(|event| telling.iter().any(|kind| event.kind == kind.as_str()));
    let setback = task.landing.as_ref().and_then(|landing| Some(landing.setback.as_ref()?.run));
    for id in told.filter_map(|event| event.run).chain(setback).chain(task.landing_run()) {
        if runs.iter().all(|run| run.id != id) {
            runs.extend(tx.run(id)?);
        }
    }
    runs.sort_by_key(|run| run.id);
    Ok(runs)
}
