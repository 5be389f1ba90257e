//! `kb show`.

use crate::context::Context;
use crate::table::{self, one_line};
use crate::view::graph;
use anyhow::Result;
use kb_board::{
    Attachment, Board, Comment, EventKind, Outcome, Role, Run, RunId, Salvage, Task, TaskId,
    TaskRef, Tx,
};
use kb_host::Home;
use serde::Serialize;
use std::fmt;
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
    family: graph::Nodes,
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

    fn draw(nodes: &[Self], indent: &str) -> String {
        let mut lines = String::new();
        for (at, node) in nodes.iter().enumerate() {
            let (fork, stem) =
                if at + 1 == nodes.len() { ("└─ ", "   ") } else { ("├─ ", "│  ") };
            let outcome = node.outcome.map_or("running", Outcome::as_str);
            lines +=
                &format!("{indent}{fork}task {} {outcome}: {}\n", node.task, one_line(&node.title));
            lines += &Self::draw(&node.delegated, &format!("{indent}{stem}"));
        }
        lines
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
            family: graph::around(tx, task.id, 20)?,
            comments: tx.comments(task.id)?,
            attachments: tx.attachments(task.id)?,
            runs: tx.runs(task.id)?.into_iter().map(attempt).collect::<kb_board::Result<_>>()?,
            task,
        })
    }
}

/// One labelled value, with its further lines indented; nothing if it is absent or empty.
fn field(f: &mut fmt::Formatter, label: &str, value: Option<impl ToString>) -> fmt::Result {
    match value.map(|value| value.to_string()).filter(|value| !value.is_empty()) {
        Some(value) => {
            writeln!(f, "  {label:<11}{}", value.trim_end().replace('\n', "\n             "))
        }
        None => Ok(()),
    }
}

impl fmt::Display for Shown {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let task = &self.task;
        writeln!(f, "Task {}: {}", task.id, one_line(&task.title))?;
        field(f, "status", Some(task.status))?;
        let label = if task.reason.is_some() {
            "reason"
        } else if task.result.is_some() {
            "result"
        } else {
            ""
        };
        field(f, label, Some(table::detail(task)))?;
        field(f, "key", task.key.as_ref())?;
        field(f, "assignee", task.assignee.as_ref())?;
        field(f, "command", task.command.as_ref())?;
        field(f, "verify", task.verify.as_ref())?;
        field(f, "priority", Some(task.priority).filter(|&priority| priority != 0))?;
        field(f, "tenant", task.tenant.as_ref())?;
        field(f, "model", task.model.as_ref())?;
        field(f, "skills", Some(task.skills.join(", ")))?;
        field(f, "workspace", self.workspace_path.as_ref().map(|path| path.display()))?;
        field(f, "branch", task.branch.as_ref())?;
        let relative = |id: &TaskId| match self.family.get(id) {
            Some(node) => format!("{id} {}: {}\n", node.status, one_line(&node.title)),
            None => format!("{id} "),
        };
        field(f, "parents", Some(task.parents.iter().map(relative).collect::<String>()))?;
        field(f, "children", Some(self.children.iter().map(relative).collect::<String>()))?;
        field(f, "metadata", task.metadata.as_ref())?;
        field(f, "body", task.body.as_ref())?;
        self.attachments.iter().try_for_each(|kept| field(f, "attached", Some(&kept.path)))?;
        self.runs.iter().try_for_each(|attempt| write!(f, "\n{attempt}"))?;
        for comment in &self.comments {
            writeln!(f, "\nComment by {} at {}", comment.author, comment.at)?;
            field(f, "", Some(&comment.body))?;
        }
        Ok(())
    }
}

impl fmt::Display for Attempt {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let run = &self.run;
        let outcome = run.outcome.map_or("running", |outcome| outcome.as_str());
        let cause = run.cause.map(|cause| format!(" ({cause})")).unwrap_or_default();
        writeln!(f, "Attempt {} (run {}): {outcome}{cause}", run.attempt, run.id)?;
        field(f, "started", run.started_at)?;
        let took = run
            .started_at
            .zip(run.ended_at)
            .map(|(start, end)| kb_board::time::Span::<true>(end.since(start)));
        field(f, "took", took)?;
        field(f, "pid", run.pid.filter(|_| run.is_open()))?;
        field(f, "error", run.error.as_ref())?;
        let note = |note: &Note| {
            format!("+{} {}\n", table::span(note.at.since(run.claimed_at)), one_line(&note.note))
        };
        let notes =
            Some(self.notes.iter().map(note).collect::<String>()).filter(|notes| !notes.is_empty());
        field(f, "notes", notes.or(run.note.clone()))?;
        field(f, "checkpoint", run.checkpoint.as_ref().map(|json| one_line(&json.to_string())))?;
        let used = run.cpu_seconds.zip(run.peak_memory);
        field(
            f,
            "used",
            used.map(|(cpu, bytes)| {
                format!("{cpu:.1}s of CPU, {} at most", kb_board::limits::Size(bytes as u64))
            }),
        )?;
        field(f, "activity", run.usage.activity.as_ref().filter(|_| run.is_open()))?;
        field(f, "tokens", run.usage.tokens)?;
        field(f, "cost", run.usage.cost_usd.map(|cost| format!("${cost:.2}")))?;
        field(f, "progress", run.progress)?;
        field(f, "summary", run.summary.as_ref())?;
        field(f, "delegated", Some(Delegate::draw(&self.delegated, "")))?;
        field(f, "diagnostic", run.diagnostic.as_ref())?;
        field(f, "change", run.changes.as_ref().map(|changes| &changes.diffstat))?;
        field(
            f,
            "output",
            self.salvage
                .as_ref()
                .and_then(|kept| kb_board::text::last_lines(&kept.logs(400), 6, 800)),
        )?;
        field(f, "draft", self.salvage.as_ref().and_then(|kept| kept.diffstat.as_ref()))?;
        field(
            f,
            "salvage",
            self.salvage
                .as_ref()
                .map(|_| format!("kb-salvage {} --run {} --text", run.task, run.id)),
        )
    }
}
