//! The hosts that sandboxes were refused, and the lines of config that would allow them.

use kb_board::{EventKind, Result, Run, Task, TaskId, Tx};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;
use std::collections::BTreeMap;

/// Of a task's events, so many of the latest are read.
const EVENTS_READ: u32 = 500;

#[derive(Default, Serialize, JsonSchema)]
pub struct Refused {
    pub hosts: Vec<RefusedHost>,
    /// For each table of `config.toml`, the one line that would allow all that it was refused.
    pub allow_with: BTreeMap<String, String>,
    #[serde(skip)]
    entries: BTreeMap<String, Vec<String>>,
}

#[derive(Serialize, JsonSchema)]
pub struct RefusedHost {
    pub host: String,
    pub why: String,
    pub tasks: Vec<TaskId>,
}

fn table_of(run: &Run) -> String {
    run.profile.as_ref().map_or("the top level".into(), |name| format!("[profile.{name}]"))
}

impl Refused {
    pub fn add(&mut self, tx: &Tx, task: &Task) -> Result<()> {
        let mut events = tx.latest_events(task.id, EVENTS_READ)?;
        events.retain(|event| event.kind == EventKind::NetworkDenied.as_str());
        let mut seen = Vec::new();
        for event in events {
            let Some(run) = event.run.map(|id| tx.run(id)).transpose()?.flatten() else { continue };
            let text = |name: &str| event.payload[name].as_str().unwrap_or_default().to_owned();
            // A survey's refusal comes first, and is the one that has looked the name up.
            if seen.contains(&(run.id, text("host"))) {
                continue;
            }
            seen.push((run.id, text("host")));
            self.add_host(text("host"), text("why"), task.id);
            let list = text("allow_with").replacen("network = ", "", 1);
            let list: Vec<String> = serde_json::from_str(&list).unwrap_or_default();
            for table in tables_that_bound(tx, task, &run)? {
                self.add_entries(table, &list);
            }
        }
        Ok(())
    }

    fn add_host(&mut self, host: String, why: String, task: TaskId) {
        match self.hosts.iter_mut().find(|known| known.host == host) {
            Some(known) if known.tasks.contains(&task) => {}
            Some(known) => known.tasks.push(task),
            None => self.hosts.push(RefusedHost { host, why, tasks: vec![task] }),
        }
    }

    fn add_entries(&mut self, table: String, list: &[String]) {
        let all = self.entries.entry(table.clone()).or_default();
        for entry in list {
            if !all.contains(entry) {
                all.push(entry.clone());
            }
        }
        self.allow_with.insert(table, format!("network = {}", json!(all)));
    }
}

/// The run's own profile, or its author's if it has borrowed that sandbox, and that of any run which has handed one down.
fn tables_that_bound(tx: &Tx, task: &Task, run: &Run) -> Result<Vec<String>> {
    let author = run.is_review().then(|| tx.chosen_run(task.id, None)).transpose()?;
    let own = author.filter(|author| author.sandbox == run.sandbox);
    let is_bounded = task.sandbox.as_ref().is_some_and(|adders| !adders.gives_way);
    let adder = task.added_by.or(run.parent_run).filter(|_| is_bounded);
    let adder = adder.map(|id| tx.run(id)).transpose()?.flatten();
    let assignee = run.fallback_for.as_ref().map(|name| format!("[profile.{name}]"));
    Ok([own.as_ref().unwrap_or(run)]
        .into_iter()
        .chain(&adder)
        .map(table_of)
        .chain(assignee)
        .collect())
}
