//! `kb show`.

use crate::context::Context;
use crate::table::{self, one_line};
use anyhow::Result;
use kb_board::{
    Attachment, Comment, Outcome, Role, Run, RunId, Salvage, Task, TaskId, TaskRef, Tx,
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
}

#[derive(Serialize)]
struct Attempt {
    #[serde(flatten)]
    run: Run,
    salvage: Option<Salvage>,
    delegated: Vec<Delegate>,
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
        let shown = board.read(|tx| Shown::read(tx, &cx.home, name))?;
        cx.print(&shown, &shown)?;
    }
    Ok(())
}

impl Shown {
    pub fn read(tx: &Tx, home: &Home, name: &TaskRef) -> kb_board::Result<Self> {
        let task = tx.named(name)?;
        let attempt = |run: Run| {
            Ok(Attempt {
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
            comments: tx.comments(task.id)?,
            attachments: tx
                .attachments(task.id)?
                .into_iter()
                .map(|kept| crate::attach::located(home, kept))
                .collect(),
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

fn joined(items: &[impl ToString]) -> Option<String> {
    Some(items.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "))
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
        field(f, "skills", joined(&task.skills))?;
        field(f, "workspace", self.workspace_path.as_ref().map(|path| path.display()))?;
        field(f, "branch", task.branch.as_ref())?;
        field(f, "parents", joined(&task.parents))?;
        field(f, "children", joined(&self.children))?;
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
        writeln!(f, "Attempt {} (run {}): {outcome}", run.attempt, run.id)?;
        field(f, "started", run.started_at)?;
        let took = run
            .started_at
            .zip(run.ended_at)
            .map(|(start, end)| kb_board::time::Span::<true>(end.since(start)));
        field(f, "took", took)?;
        field(f, "pid", run.pid.filter(|_| run.is_open()))?;
        field(f, "error", run.error.as_ref())?;
        field(f, "note", run.note.as_ref())?;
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
            "salvage",
            self.salvage
                .as_ref()
                .map(|_| format!("kb-salvage {} --run {} --text", run.task, run.id)),
        )
    }
}
