//! Taking in tasks with a past. None comes in running: its worker may live on
//! where it came from, so it waits for a person.

use super::access::{Action, authorize};
use super::link;
use super::status::{self, Transition};
use crate::store::{FORMAT, Item};
use crate::*;
use serde_json::json;
use std::collections::HashMap;

const WAS_RUNNING: &str =
    "it was running on the board that it came from; once that worker is gone, unblock it";

/// A task from another program's board. Ids in it are that board's own.
#[derive(Default)]
pub struct History {
    /// It has a key.
    pub task: Task,
    /// Their keys.
    pub parents: Vec<String>,
    pub runs: Vec<Run>,
    pub comments: Vec<Comment>,
    pub events: Vec<Event>,
    pub files: Vec<(Attachment, Vec<u8>)>,
}

/// Returns the tasks that were new. One whose key is on the board is left as it is.
pub fn histories(
    tx: &Tx,
    histories: Vec<History>,
    source: &str,
    by: &Actor,
) -> Result<Vec<TaskId>> {
    authorize(tx, by, Action::ImportBoard, None)?;
    let mut added = Vec::new();
    for mut history in histories {
        if tx.find(&TaskRef::Key(history.task.key.clone().unwrap_or_default()))?.is_none() {
            let parents = std::mem::take(&mut history.parents);
            let id = insert(tx, history)?;
            tx.emit(id, EventKind::Imported, json!({"source": source}))?;
            added.push((id, parents));
        }
    }
    for (id, parents) in &added {
        let mut task = tx.task(*id)?;
        for key in parents {
            let parent = tx.named(&TaskRef::Key(key.clone()))?;
            link::insert(tx, &parent, &mut task)?;
        }
        if matches!(task.status, Status::Todo | Status::Ready) {
            status::apply(&mut task, Transition::Queue, tx.now.wall)?;
        }
        tx.backdate_task(&task)?;
    }
    Ok(added.into_iter().map(|(id, _)| id).collect())
}

fn insert(
    tx: &Tx,
    History { mut task, runs, comments, events, files, .. }: History,
) -> Result<TaskId> {
    let times = (task.created_at, task.updated_at);
    stop_if_running(tx, &mut task)?;
    tx.insert_task(&mut task)?;
    (task.created_at, task.updated_at) = times;
    tx.backdate_task(&task)?;
    let mut new_ids = HashMap::new();
    for run in runs {
        let old = run.id;
        let mut run = Run { task: task.id, ..run };
        settle_run(tx, &mut run);
        tx.number_runs(std::slice::from_mut(&mut run))?;
        tx.insert_run(&run)?;
        new_ids.insert(old, run.id);
    }
    for comment in comments {
        tx.insert_comment(&mut Comment { task: task.id, ..comment })?;
    }
    for mut event in events {
        event.payload["imported"] = true.into();
        tx.append(Event {
            task: Some(task.id),
            run: event.run.and_then(|run| new_ids.get(&run).copied()),
            ..event
        })?;
    }
    for (file, bytes) in files {
        let path = format!("attachments/{}/{}/{}", task.id, file.id, file.name);
        tx.put_blob(task.id, &path, &bytes)?;
        tx.insert_attachment(&mut Attachment {
            task: task.id,
            path,
            bytes: bytes.len() as i64,
            ..file
        })?;
    }
    Ok(task.id)
}

fn stop_if_running(tx: &Tx, task: &mut Task) -> Result<()> {
    let reason = Some(WAS_RUNNING.into());
    match task.status {
        Status::Running if task.delegated => {
            status::apply(task, Transition::Cancel(reason), tx.now.wall)
        }
        Status::Running => status::apply(task, Transition::Block(reason), tx.now.wall),
        // A second landing of the same work adds nothing, so it need not wait for a person.
        Status::Landing if task.landing_run().is_some() => {
            status::apply(task, Transition::Pass, tx.now.wall)
        }
        _ => Ok(()),
    }
}

/// No lease comes along, so each run gets one that nobody holds.
fn settle_run(tx: &Tx, run: &mut Run) {
    run.secret = super::claim::new_secret();
    if run.is_open() {
        run.outcome = Some(Outcome::Reclaimed);
        run.ended_at = Some(tx.now.wall);
        run.error = Some("it was still open when its task was imported".into());
    }
}

/// Fills an empty board from an export, with the same ids.
pub struct Restoration<'a> {
    tx: &'a Tx<'a>,
    format: u32,
    items: u64,
    is_whole: bool,
    /// The sinks that know this board only as it was when empty.
    early_sinks: Vec<Cursor>,
    pub tasks: u64,
    /// The tasks that were running.
    pub stopped: Vec<TaskId>,
}

impl<'a> Restoration<'a> {
    pub fn begin(tx: &'a Tx, by: &Actor) -> Result<Self> {
        authorize(tx, by, Action::ImportBoard, None)?;
        if tx.newest_event_id()? != EventId(0) {
            return Err(invalid!(
                "this board has a history of its own; import into a new one, named with --board"
            ));
        }
        Ok(Self {
            tx,
            format: FORMAT,
            items: 0,
            is_whole: false,
            early_sinks: tx.cursors()?,
            tasks: 0,
            stopped: Vec::new(),
        })
    }

    pub fn take(&mut self, mut item: Item) -> Result<()> {
        match &mut item {
            Item::Board { format } if *format > FORMAT => {
                return Err(invalid!("this export is from a newer kb; upgrade kb"));
            }
            Item::Board { format } if self.items == 0 => self.format = *format,
            _ if self.items == 0 || self.is_whole => {
                return Err(invalid!("this is not the output of one `kb export`"));
            }
            Item::Task(task) => {
                self.tasks += 1;
                if task.status == Status::Running {
                    self.stopped.push(task.id);
                }
                stop_if_running(self.tx, task)?;
            }
            Item::Run(run) => settle_run(self.tx, run),
            Item::Sink(own) => self.early_sinks.retain(|sink| sink.name != own.name),
            Item::Attachment(file) if !file.is_in_place() => {
                return Err(invalid!("`path` leads out of the task's attachments"));
            }
            Item::End { items } if *items != self.items => {
                return Err(invalid!(
                    "the export had {items} lines before this, and now has {}",
                    self.items
                ));
            }
            Item::End { .. } => self.is_whole = true,
            _ => {}
        }
        self.items += 1;
        self.tx.restore(item)
    }

    pub fn finish(&self) -> Result<()> {
        if !self.is_whole {
            return Err(invalid!("the export is cut short: it has no `end` line"));
        }
        self.tx.complete_records(self.format)?;
        for sink in &self.early_sinks {
            super::notify::advance(self.tx, &sink.name, self.tx.newest_event_id()?)?;
        }
        self.stopped.iter().try_for_each(|&task| {
            self.tx.release_afters(task)?;
            self.tx.emit(task, EventKind::Blocked, json!({"reason": WAS_RUNNING}))
        })
    }
}
