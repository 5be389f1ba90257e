//! `kb show`: a task told to a person.

use crate::context::Context;
use anyhow::Result;
use kb_board::{Landed, Outcome, Run, TaskId, TaskRef, VerdictKind, Work, text};
use kb_ops::show::{Attempt, Delegate, Note, Shown};
use kb_ops::view::Evidence;
use kb_ops::view::graph::Node;
use kb_ops::view::words::{self, one_line};
use std::fmt;

pub fn run(cx: &Context, names: &[TaskRef]) -> Result<()> {
    let mut board = cx.home.open()?;
    for name in names {
        let shown = cx.show(&mut board, name)?;
        cx.print(&shown, fmt::from_fn(|f| write_task(f, &shown)))?;
    }
    Ok(())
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

fn write_task(f: &mut fmt::Formatter, shown: &Shown) -> fmt::Result {
    let task = &shown.task;
    writeln!(f, "Task {}: {}", task.id, one_line(&task.title))?;
    field(f, "status", Some(task.status))?;
    let label = if task.reason.is_some() {
        "reason"
    } else if task.result.is_some() {
        "result"
    } else {
        ""
    };
    field(f, label, Some(&shown.detail))?;
    field(f, "key", task.key.as_ref())?;
    field(f, "assignee", task.assignee.as_ref())?;
    field(f, "command", task.command.as_ref())?;
    field(f, "verify", task.verify.as_ref())?;
    let cost = shown.review_cost_usd.map(|cost| format!(", ${cost:.2} so far")).unwrap_or_default();
    field(f, "reviewer", task.reviewer().map(|name| format!("{name}{cost}")))?;
    field(f, "findings", words::findings(task))?;
    field(f, "priority", Some(task.priority).filter(|&priority| priority != 0))?;
    field(f, "tenant", task.tenant.as_ref())?;
    field(f, "model", task.model.as_ref())?;
    field(f, "skills", Some(task.skills.join(", ")))?;
    let marked =
        |name: &str, is_gone| format!("{name}{}", if is_gone { " (cleaned up)" } else { "" });
    let workspace = shown
        .workspace_path
        .as_ref()
        .map(|path| marked(&path.to_string_lossy(), !shown.collected.is_empty() && !path.exists()));
    field(f, "workspace", workspace)?;
    let is_branch_gone = shown.collected.iter().any(|event| event.payload["branch"].is_string());
    field(f, "branch", task.branch.as_ref().map(|branch| marked(branch, is_branch_gone)))?;
    field(f, "base", task.base.as_ref())?;
    field(f, "work", task.work.as_ref().map(work))?;
    let evidence = Evidence::of(task);
    field(f, "files", evidence.files.as_ref())?;
    field(f, "proof", evidence.proof_line())?;
    field(
        f,
        "sent back",
        task.gate.has_asked_for_proof.then_some("once, for a test that proves it"),
    )?;
    field(f, "flags", Some(evidence.flag_lines().join("\n")))?;
    field(f, "lands on", task.target().filter(|_| task.landed.is_none()))?;
    let landed = |landed: &Landed| format!("{} at {}", text::head(&landed.commit, 12), landed.at);
    field(f, "landed", task.landed.as_ref().map(landed))?;
    let relative = |id: &TaskId| match shown.relatives.get(id) {
        Some(node) => format!("{id} {}: {}\n", node.status, one_line(&node.title)),
        None => format!("{id} "),
    };
    field(f, "parents", Some(task.parents.iter().map(relative).collect::<String>()))?;
    field(f, "children", Some(shown.children.iter().map(relative).collect::<String>()))?;
    field(f, "goal", task.goal)?;
    field(f, "tasks", Some(shown.tasks.iter().map(part_of_goal).collect::<String>()))?;
    field(f, "metadata", task.metadata.as_ref())?;
    field(f, "body", task.body.as_ref())?;
    shown.attachments.iter().try_for_each(|kept| field(f, "attached", Some(&kept.path)))?;
    for attempt in &shown.runs {
        writeln!(f)?;
        write_attempt(f, attempt)?;
    }
    for run in &shown.reviews {
        writeln!(f)?;
        write_review(f, run)?;
    }
    for run in &shown.landing_runs {
        writeln!(f)?;
        write_landing_run(f, task.id, run)?;
    }
    for comment in &shown.comments {
        let is_unread = comment.read_at.is_none()
            && shown.runs.iter().any(|attempt| {
                attempt.run.unread_comments > 0 && attempt.run.claimed_at <= comment.at
            });
        writeln!(
            f,
            "\nComment by {} at {}{}",
            comment.author,
            comment.at,
            if is_unread { " (unread)" } else { "" }
        )?;
        field(f, "", Some(&comment.body))?;
    }
    Ok(())
}

fn part_of_goal(node: &Node) -> String {
    let after = if node.parents.is_empty() {
        String::new()
    } else {
        format!(" (after {})", text::listed(&node.parents, 5))
    };
    format!("{} {}: {}{after}\n", node.task, node.stage, one_line(&node.title))
}

fn work(work: &Work) -> String {
    let [commit, base] = [&work.commit, &work.base].map(|id| text::head(id, 12));
    let mut lines = vec![format!(
        "{commit}, from {base}, {}",
        if work.verified { "checked" } else { "not checked" }
    )];
    lines.extend((!work.is_empty()).then(|| work.diffstat.clone()));
    lines.extend(
        work.uncommitted.then(|| "it includes files that the worker left uncommitted".into()),
    );

    lines.join("\n")
}

fn write_review(f: &mut fmt::Formatter, run: &Run) -> fmt::Result {
    let ending = run
        .verdict
        .map(VerdictKind::as_str)
        .or(run.outcome.map(Outcome::as_str))
        .unwrap_or("running");
    writeln!(
        f,
        "Review (run {}) by {}: {ending}",
        run.id,
        run.profile.as_deref().unwrap_or_default()
    )?;
    field(f, "findings", run.summary.as_ref())?;
    field(f, "error", run.error.as_ref())?;
    field(f, "cost", run.usage.cost_usd.map(|cost| format!("${cost:.2}")))?;
    field(f, "log", Some(format!("kb log {} --run {}", run.task, run.id)))
}

fn write_landing_run(f: &mut fmt::Formatter, task: TaskId, run: &Run) -> fmt::Result {
    let Some(batch) = &run.batch else { return Ok(()) };
    let outcome = run.outcome.map_or("running", Outcome::as_str);
    let merged = match batch.baseline {
        Some(_) => format!("{} alone", batch.target),
        None => format!("{} on {}", text::tasks(&batch.ids()), batch.target),
    };
    writeln!(f, "Landing (run {}) of {}: {outcome}", run.id, one_line(&merged))?;
    field(f, "error", run.error.as_ref())?;
    field(f, "log", run.error.as_ref().map(|_| format!("kb log {task} --run {}", run.id)))
}

fn write_attempt(f: &mut fmt::Formatter, attempt: &Attempt) -> fmt::Result {
    let run = &attempt.run;
    let outcome = run.outcome.map_or("running", |outcome| outcome.as_str());
    let cause = run.cause.map(|cause| format!(" ({cause})")).unwrap_or_default();
    writeln!(f, "Attempt {} (run {}): {outcome}{cause}", run.attempt, run.id)?;
    field(f, "started", run.started_at)?;
    field(f, "by hand", run.taken_by.as_ref())?;
    let took = run
        .started_at
        .zip(run.ended_at)
        .map(|(start, end)| kb_board::time::Span::<true>(end.since(start)));
    field(f, "took", took)?;
    if run.is_open() {
        field(f, "pid", run.pid)?;
    }
    field(f, "error", run.error.as_ref())?;
    let note = |note: &Note| {
        format!("+{} {}\n", words::span(note.at.since(run.claimed_at)), one_line(&note.note))
    };
    let notes =
        Some(attempt.notes.iter().map(note).collect::<String>()).filter(|notes| !notes.is_empty());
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
    if run.is_open() {
        field(f, "activity", run.usage.activity.as_ref())?;
    }
    field(f, "tokens", run.usage.tokens)?;
    let mark = if run.usage.cost_estimated { " (estimated)" } else { "" };
    field(f, "cost", run.usage.cost_usd.map(|cost| format!("${cost:.2}{mark}")))?;
    let stand_in = run.profile.as_ref().zip(run.fallback_for.as_ref());
    field(
        f,
        "profile",
        stand_in.map(|(profile, assignee)| format!("{profile}, in place of {assignee}")),
    )?;
    field(f, "progress", run.progress)?;
    field(f, "summary", run.summary.as_ref())?;
    field(f, "delegated", Some(delegates(&attempt.delegated, "")))?;
    field(
        f,
        "denials",
        Some(attempt.refusals.iter().map(|refusal| format!("{refusal}\n")).collect::<String>()),
    )?;
    field(f, "unsaved", attempt.salvage.as_ref().and_then(|kept| kept.commit_error.as_ref()))?;
    field(f, "diagnostic", run.diagnostic.as_ref())?;
    field(f, "change", run.changes.as_ref().map(|changes| &changes.diffstat))?;
    field(
        f,
        "output",
        attempt.salvage.as_ref().and_then(|kept| text::last_lines(&kept.logs(400), 6, 800)),
    )?;
    field(f, "draft", attempt.salvage.as_ref().and_then(|kept| kept.diffstat.as_ref()))?;
    field(
        f,
        "salvage",
        attempt
            .salvage
            .as_ref()
            .map(|_| format!("kb-salvage {} --run {} --text", run.task, run.id)),
    )
}

fn delegates(nodes: &[Delegate], indent: &str) -> String {
    let mut lines = String::new();
    for (at, node) in nodes.iter().enumerate() {
        let (fork, stem) =
            if at + 1 == nodes.len() { ("└─ ", "   ") } else { ("├─ ", "│  ") };
        let outcome = node.outcome.map_or("running", Outcome::as_str);
        lines +=
            &format!("{indent}{fork}task {} {outcome}: {}\n", node.task, one_line(&node.title));
        lines += &delegates(&node.delegated, &format!("{indent}{stem}"));
    }
    lines
}
