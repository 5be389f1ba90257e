//! What the page asks for. Every list is a page of bounded size.

use crate::site::Site;
use anyhow::Result;
use kb_board::store::{Search, TaskFilter};
use kb_board::*;
use kb_cli::input;
use kb_ops::view::{Card, Overview, graph, words};
use kb_ops::{Change, Client, Diff, Extent, Remark};
use kb_stages::take::take;
use serde::Deserialize;
use serde_json::{Value, json};
use std::collections::HashMap;
use std::io::Read;
use std::process::Stdio;

const CARDS: u32 = 25;
const BARS: u32 = 1000;
const RELATIVES: usize = 15;
const LOG_BYTES: usize = 64 << 10;
const DIFF_BYTES: u64 = 512 << 10;

type Query = HashMap<String, String>;

/// The changes that the page has a button for.
#[derive(Deserialize)]
#[serde(tag = "action", content = "text", rename_all = "snake_case", deny_unknown_fields)]
enum Action {
    Unblock,
    Answer(String),
    Cancel,
    /// With the commit that the page was showing.
    Accept(Option<String>),
    Reject(String),
    Comment(String),
    Interrupt(String),
    Take,
    /// These three end a takeover.
    Release,
    Complete(Option<String>),
    Block(String),
}

impl Action {
    /// Returns what to tell the person, if the task's new status does not say it all.
    fn apply(self, client: &Client, task: TaskRef) -> Result<Option<String>> {
        let comment = |body, interrupts| {
            let sent = client
                .comment(std::slice::from_ref(&task), Remark { body, author: None, interrupts })?;
            Ok(sent.first().map(words::delivery))
        };
        let give = |kind, text| {
            client.give_verdict(Some(vec![task.clone()]), Verdict::new(kind, text)).map(|_| None)
        };
        let change = match self {
            Self::Comment(body) => return comment(body, false),
            Self::Interrupt(body) => return comment(body, true),
            Self::Take => {
                return Ok(Some(
                    take(&client.home, &task, &client.actor, None)?.directions(&client.home),
                ));
            }
            Self::Complete(summary) => return give(VerdictKind::Completed, summary),
            Self::Block(reason) => return give(VerdictKind::Blocked, Some(reason)),
            Self::Release => Change::Release,
            Self::Unblock => Change::Unblock,
            Self::Answer(text) => Change::Answer(text),
            Self::Cancel => Change::Cancel,
            Self::Accept(commit) => Change::Accept { commit, summary: None },
            Self::Reject(reason) => Change::Reject(reason),
        };
        client.change_one(task, change).map(|_| None)
    }
}

/// `None` if there is no such thing.
pub fn get(site: &Site, path: &str, query: &Query) -> Result<Option<Value>> {
    let home = &site.client.home;
    let mut board = site.client.home.open()?;
    Ok(Some(match path.split('/').collect::<Vec<_>>()[..] {
        ["api", "pulse"] => json!(board.read(|tx| tx.newest_event_id())?),
        ["api", "about"] => {
            let profiles: Vec<_> =
                home.config().into_iter().flat_map(|config| config.profiles.into_keys()).collect();
            let name = home.path().file_name().unwrap_or_default().to_string_lossy();
            json!({"name": name, "read_only": site.read_only, "profiles": profiles})
        }
        ["api", "board"] => board.read(|tx| columns(tx, query))?,
        ["api", "timeline"] => {
            board.read(|tx| timeline(tx, query.get("since").map_or("12h", String::as_str)))?
        }
        ["api", "task", id] => {
            let mut task = json!(site.client.show(&mut board, &TaskRef::Id(number(id)?))?);
            task["graph"] = json!(
                board
                    .read(|tx| graph::around(tx, number(id)?, RELATIVES))?
                    .values()
                    .collect::<Vec<_>>()
            );
            for salvage in task["runs"]
                .as_array_mut()
                .into_iter()
                .flatten()
                .filter_map(|run| run["salvage"].as_object_mut())
            {
                let logs =
                    serde_json::from_value::<Salvage>(salvage.clone().into())?.logs(LOG_BYTES / 8);
                salvage.retain(|field, _| !field.ends_with("_tail"));
                salvage.insert("logs".into(), logs.into());
            }
            task
        }
        ["api", "task", id, "diff"] => diff(site, &mut board, number(id)?)?,
        ["api", "run", id, "log"] => {
            kb_ops::log_tail(home, &mut board, number(id)?, LOG_BYTES)?.into()
        }
        _ => return Ok(None),
    }))
}

pub fn post(site: &Site, path: &str, body: &[u8]) -> Result<Option<Value>> {
    Ok(Some(match path.split('/').collect::<Vec<_>>()[..] {
        ["api", "tasks"] => {
            let spec: Spec = input::parse(1, body)?;
            json!({"task": site.client.add(vec![spec])?.tasks[0].id})
        }
        ["api", "goals"] => json!({"task": site.client.plan_from(input::parse(1, body)?)?}),
        ["api", "task", id] => {
            let task = TaskRef::Id(number(id)?);
            let told = input::parse::<Action>(1, body)?.apply(&site.client, task.clone())?;
            json!({"status": site.client.home.open()?.read(|tx| tx.in_brief(&task))?.status, "told": told})
        }
        _ => return Ok(None),
    }))
}

fn number<T: std::str::FromStr>(text: &str) -> kb_board::Result<T> {
    text.parse().map_err(|_| invalid!("{text:?} is not an id"))
}

/// A column's status, as a parameter, gives the task that its page follows.
fn columns(tx: &Tx, query: &Query) -> kb_board::Result<Value> {
    let given = |name: &str| query.get(name).cloned().unwrap_or_default();
    let search = Search {
        words: given("text"),
        assignee: given("assignee"),
        tenant: given("tenant"),
        with_archived: false,
    };
    let found = (!search.is_blank()).then(|| tx.search(&search)).transpose()?;
    let overview = Overview::figures(tx)?;
    let mut page = json!(overview);
    for status in Status::ALL {
        let after = query.get(status.as_str()).map_or(Ok(TaskId(0)), |id| number(id))?;
        let mut filter = TaskFilter::outlines();
        let mut count = overview.counts.of(status);
        if let Some(found) = &found {
            let mut ids: Vec<_> =
                found.iter().filter(|task| task.1 == status).map(|task| task.0).collect();
            count = ids.len() as i64;
            if status.is_final() {
                ids.reverse();
            }
            let is_past = |id: &TaskId| {
                after == TaskId(0) || if status.is_final() { *id < after } else { *id > after }
            };
            filter.only = Some(ids.into_iter().filter(is_past).take(CARDS as usize + 1).collect());
        }
        let mut cards = Card::column(tx, status, &filter, after, CARDS + 1)?;
        let has_more = cards.len() > CARDS as usize;
        cards.truncate(CARDS as usize);
        page["columns"][status.as_str()] =
            json!({"cards": cards, "has_more": has_more, "count": count});
    }
    Ok(page)
}

/// The board keeps no slot numbers, so each run is put in the first of its host's rows that is free.
fn timeline(tx: &Tx, since: &str) -> kb_board::Result<Value> {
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
        let bar = json!({
            "task": run.task, "title": tx.task(run.task)?.title, "outcome": run.outcome,
            "start": run.claimed_at, "end": end,
        });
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

fn diff(site: &Site, board: &mut Board, task: TaskId) -> Result<Value> {
    let Diff { git, from, to, caveat } =
        site.client.diff(board, &TaskRef::Id(task), Extent::ToReview)?;
    let mut child = git.patch(&from, &to).stdout(Stdio::piped()).spawn()?;
    let mut patch = Vec::new();
    child
        .stdout
        .take()
        .map(|stdout| stdout.take(DIFF_BYTES).read_to_end(&mut patch))
        .transpose()?;
    let status = child.wait()?;
    let is_cut = patch.len() as u64 == DIFF_BYTES;
    anyhow::ensure!(
        status.success() || is_cut,
        "git cannot show this change; `kb diff {task}` says why"
    );
    Ok(
        json!({"patch": text::inert(&String::from_utf8_lossy(&patch)), "caveat": caveat, "is_cut": is_cut}),
    )
}
