//! The latest runs, in rows.

use kb_board::*;
use serde_json::{Value, json};

const BARS: u32 = 1000;

/// The board keeps no slot numbers, so each run is put in the first of its host's rows that is free.
pub fn timeline(tx: &Tx, since: &str) -> kb_board::Result<Value> {
    let since = time::When::parse_past(since).map_err(Error::Invalid)?.back_from(tx.now.wall);
    let mut runs = tx.recent_runs(since, BARS)?;
    let is_cut = runs.len() == BARS as usize;
    runs.extend(tx.open_runs()?);
    runs.sort_by_key(|run| (run.claimed_at, run.id));
    let hosts = tx.hosts()?;
    let mut rows = Vec::<(&str, time::Time, Vec<Value>)>::new();
    for run in &runs {
        let host = hosts.iter().find(|host| host.id == run.host).map_or("", |host| &host.name);
        let group = if run.is_manual() || run.is_takeover() {
            "by hand"
        } else if run.is_landing() {
            "landing"
        } else if run.is_delegated() {
            "delegated"
        } else {
            host
        };
        let end = run.ended_at.unwrap_or(tx.now.wall);
        let mut tasks = Vec::new();
        for (id, result) in members(run) {
            tasks.push(json!({"task": id, "title": tx.in_brief(&TaskRef::Id(id))?.title, "result": result}));
        }
        let bar = json!({"run": run.id, "tasks": tasks, "outcome": outcome(run), "start": run.claimed_at, "end": end});
        match rows.iter_mut().find(|row| row.0 == group && row.1 <= run.claimed_at) {
            Some((_, free_at, bars)) => {
                *free_at = end;
                bars.push(bar);
            }
            None => rows.push((group, end, vec![bar])),
        }
    }
    rows.sort_by_key(|row| row.0);
    let rows = rows.iter().map(|(group, _, bars)| json!({"group": group, "bars": bars}));
    Ok(json!({"is_cut": is_cut, "rows": Vec::from_iter(rows)}))
}

fn members(run: &Run) -> Vec<(TaskId, Option<MemberResult>)> {
    match &run.batch {
        Some(batch) => batch.tasks.iter().map(|member| (member.task, member.result)).collect(),
        None => vec![(run.task, None)],
    }
}

/// A landing run completes even if it finds that a task cannot land, so its tasks speak for it.
fn outcome(run: &Run) -> Option<&'static str> {
    let gravest = members(run).into_iter().filter_map(|(_, result)| result).min();
    match gravest.filter(|result| *result <= MemberResult::Waits) {
        Some(result) if run.outcome == Some(Outcome::Completed) => Some(result.as_str()),
        _ => run.outcome.map(Outcome::as_str),
    }
}
