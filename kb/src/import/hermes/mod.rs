//! From a Hermes Kanban board's rows to kb's records.

mod source;

use crate::context::Context;
use anyhow::Result;
use kb_board::rules::import::{self, History};
use kb_board::time::Span;
use kb_board::*;
use kb_cli::output;
use serde_json::{Value, json};
use source::Row;
use std::collections::HashMap;
use std::num::NonZeroU32;
use std::path::Path;

/// The state of Hermes's own dispatcher, and what the runs tell as well.
const OF_NO_USE: [&str; 8] = [
    "claim_lock",
    "claim_expires",
    "worker_pid",
    "last_heartbeat_at",
    "current_run_id",
    "started_at",
    "block_recurrences",
    "goal_max_turns",
];

pub fn run(cx: &Context, file: &Path) -> Result<()> {
    let mut tables = source::read(file)?;
    let mut table = |name: &str| tables.remove(name).unwrap_or_default();
    let mut histories = Vec::new();
    let mut losses = Vec::new();
    let mut rows = table("tasks");
    for row in &mut rows {
        histories.push(History { task: task(row, &mut losses)?, ..History::default() });
    }
    let places: HashMap<_, _> =
        histories.iter().enumerate().map(|(at, history)| (history.task.key.clone(), at)).collect();
    for name in ["task_links", "task_runs", "task_comments", "task_events", "task_attachments"] {
        for mut row in table(name) {
            let key = row.text(if name == "task_links" { "child_id" } else { "task_id" });
            let added =
                places.get(&key).ok_or_else(|| "its task is gone".to_owned()).and_then(|&at| {
                    let history = &mut histories[at];
                    match name {
                        "task_links" => history.parents.extend(
                            places
                                .get_key_value(&row.text("parent_id"))
                                .ok_or("its parent is gone")?
                                .0
                                .clone(),
                        ),
                        "task_runs" => history.runs.push(run_of(row)),
                        "task_comments" => history.comments.push(comment(row)),
                        "task_events" => history.events.push(event(row)),
                        _ => history.files.push(attachment(row, file, &key)?),
                    }
                    Ok(())
                });
            losses.extend(
                added
                    .err()
                    .map(|why| format!("{}: a row of {name}: {why}", key.unwrap_or_default())),
            );
        }
    }
    histories.iter_mut().for_each(complete);
    losses.extend(
        tables
            .iter()
            .filter(|(_, rows)| !rows.is_empty())
            .map(|(name, rows)| format!("the {} rows of {name}", rows.len())),
    );

    cx.make_board()?;
    let total = histories.len();
    let added =
        cx.home.open()?.write(|tx| import::histories(tx, histories, "hermes", &cx.actor))?;
    cx.print_ids(added.iter().copied())?;
    losses.iter().for_each(|loss| output::say(format_args!("not carried: {loss}")));
    output::say(format_args!(
        "{} added, {} on the board already",
        added.len(),
        total - added.len()
    ));
    Ok(())
}

fn task(row: &mut Row, losses: &mut Vec<String>) -> kb_board::Result<Task> {
    let key = row.text("id").ok_or_else(|| invalid!("a task of that board has no id"))?;
    let mut lose = |what: String| losses.push(format!("{key}: {what}"));
    let created_at = row.time("created_at").unwrap_or_default();
    let completed_at = row.time("completed_at");
    let theirs = row.text("status").unwrap_or_default();
    let error = row.text("last_failure_error");
    let (status, reason) = match (theirs.parse(), &*theirs) {
        (Ok(Status::Blocked), _) => (Status::Blocked, error),
        (Ok(status), _) => (status, None),
        (_, "archived") => {
            (if completed_at.is_some() { Status::Done } else { Status::Cancelled }, None)
        }
        _ => (
            Status::Blocked,
            Some(format!("its status in Hermes was {theirs}; unblock it when it should start")),
        ),
    };
    let workspace = match (
        row.text("workspace_kind").as_deref(),
        row.text("workspace_path").filter(|path| path.starts_with('/')),
    ) {
        (Some("dir"), Some(path)) => Some(Workspace::Dir(path.into())),
        // Once it has run, Hermes has the worktree's own path here, inside the repository.
        (Some("worktree"), Some(path)) => {
            Some(Workspace::Clone(path.split("/.worktrees/").next().unwrap_or(&path).into()))
        }
        (Some("scratch") | None, path) => {
            if let Some(path) = path {
                lose(format!("the files in {path}"));
            }
            None
        }
        (Some(kind), _) => {
            lose(format!("its {kind} workspace, which has no absolute path"));
            None
        }
    };
    let positive = |number: Option<i64>| NonZeroU32::new(number?.try_into().ok()?);
    let spec = Spec {
        key: Some(key.clone()),
        title: Some(text::head(&row.text("title").unwrap_or(key.clone()), bounds::TITLE).into()),
        body: row.text("body"),
        assignee: row.text("assignee"),
        priority: row.number("priority"),
        tenant: row.text("tenant"),
        model: row.text("model_override"),
        skills: row.json("skills").and_then(|skills| serde_json::from_value(skills).ok()),
        branch: match (row.text("branch_name"), &workspace) {
            (branch, Some(Workspace::Clone(_))) => branch,
            _ => None,
        },
        max_runtime: positive(row.number("max_runtime_seconds"))
            .map(|seconds| Span::secs(seconds.get().into())),
        failure_limit: positive(row.number("max_retries")),
        metadata: Some(
            json!({"hermes": {"created_by": row.text("created_by"), "idempotency_key": row.text("idempotency_key")}}),
        ),
        workspace,
        ..Spec::default()
    };
    spec.check().map_err(|error| error.at(&key))?;
    let updated_at = completed_at.unwrap_or(created_at);
    let mut task = Task {
        result: row.text("result"),
        consecutive_failures: positive(row.number("consecutive_failures")).map_or(0, Into::into),
        archived_at: (theirs == "archived").then_some(updated_at),
        status,
        reason,
        created_at,
        updated_at,
        ..Task::default()
    };
    spec.apply(&mut task, created_at);
    let is_set = |(column, value): &(&String, &Value)| {
        !value.is_null() && **value != 0 && !OF_NO_USE.contains(&column.as_str())
    };
    row.0.iter().filter(is_set).for_each(|(column, value)| {
        lose(format!("{column} = {}", text::head(&value.to_string(), 100)))
    });
    Ok(task)
}

fn run_of(mut row: Row) -> Run {
    let started_at = row.time("started_at").unwrap_or_default();
    let metadata = row.json("metadata");
    let outcome = row.text("outcome").map(|outcome| match &*outcome {
        "gave_up" => metadata
            .as_ref()
            .and_then(|data| data["trigger_outcome"].as_str()?.parse().ok())
            .unwrap_or(Outcome::Crashed),
        "scheduled" => Outcome::Blocked,
        "stale" => Outcome::TimedOut,
        other => other.parse().unwrap_or(Outcome::Reclaimed),
    });
    let ended_at = row.time("ended_at").unwrap_or(started_at);
    Run {
        id: RunId(row.number("id").unwrap_or_default()),
        profile: row.text("profile"),
        // kb supervised no process of it, and has no files.
        kind: RunKind::Manual,
        host: "hermes".into(),
        summary: row.text("summary"),
        error: row.text("error"),
        claimed_at: started_at,
        started_at: Some(started_at),
        heartbeat_at: row.time("last_heartbeat_at"),
        expires_at: ended_at,
        ended_at: outcome.map(|_| ended_at),
        outcome,
        metadata,
        ..Run::default()
    }
}

fn comment(mut row: Row) -> Comment {
    let author = row.text("author").unwrap_or("hermes".into());
    let body = row.text("body").unwrap_or_default();
    Comment { author, body, at: row.time("created_at").unwrap_or_default(), ..Comment::default() }
}

fn event(mut row: Row) -> Event {
    let kind = row.text("kind").unwrap_or_default();
    Event {
        kind: if kind == "created" { EventKind::Added.to_string() } else { kind },
        run: row.number("run_id").map(RunId),
        payload: row.json("payload").map_or(json!({}), |payload| {
            if payload.is_object() { payload } else { json!({"value": payload}) }
        }),
        at: row.time("created_at").unwrap_or_default(),
        ..Event::default()
    }
}

/// If the board was moved, its attachments may have come along beside it.
fn attachment(
    mut row: Row,
    board: &Path,
    task: &Option<String>,
) -> Result<(Attachment, Vec<u8>), String> {
    let stored = row.text("stored_path").unwrap_or_default();
    let name =
        Path::new(&stored).file_name().ok_or("it names no file")?.to_string_lossy().into_owned();
    let moved =
        |folder| board.with_file_name(folder).join(task.as_deref().unwrap_or_default()).join(&name);
    let file = [stored.clone().into(), moved("attachments"), moved("kanban/attachments")]
        .into_iter()
        .find(|file| file.is_file());
    let file = file.ok_or_else(|| format!("{stored} is missing"))?;
    if file.metadata().is_ok_and(|file| file.len() > bounds::ATTACHMENT as u64) {
        return Err(format!("{stored} is over 64 MiB"));
    }
    let bytes = std::fs::read(file).map_err(|why| format!("{stored}: {why}"))?;
    let id = row.number("id").unwrap_or_default();
    let at = row.time("created_at").unwrap_or_default();
    Ok((Attachment { id, name, at, ..Attachment::default() }, bytes))
}

/// Fills in what Hermes keeps only in its events and runs.
fn complete(History { task, runs, events, .. }: &mut History) {
    for event in events.iter() {
        let run = runs.iter_mut().find(|run| Some(run.id) == event.run);
        if let (Some(run), Some(note)) = (run, event.payload["note"].as_str()) {
            run.note = Some(text::head(note, bounds::NOTE).into());
        }
    }
    if task.status == Status::Blocked
        && task.reason.as_ref().is_none_or(|reason| !reason.starts_with("its status in Hermes"))
    {
        let last = events
            .iter()
            .rfind(|event| ["blocked", "gave_up"].contains(&&*event.kind))
            .map(Event::gist);
        let reason =
            last.filter(|reason| !reason.is_empty()).map(Into::into).or(task.reason.take());
        task.reason = reason.or(Some("it was blocked in Hermes".into()));
    }
    if matches!(task.status, Status::Done | Status::Review) && task.result.is_none() {
        task.result = runs.last().and_then(|run| run.summary.clone());
    }
}
