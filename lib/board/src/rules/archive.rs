//! Hiding finished tasks, and deciding whose files may be removed.
//!
//! Only `done` and `cancelled` tasks can be archived or collected.

use super::access::{Action, authorize};
use super::status::wrong_status;
use super::steer;
use crate::*;
use serde_json::json;
use std::collections::{BTreeSet, HashSet};

/// Archiving a blocked task gives it up: it is cancelled, and keeps its reason.
pub fn archive(tx: &Tx, name: &TaskRef, by: &Actor) -> Result<Task> {
    authorize(tx, by, Action::Archive, Some(name))?;
    let mut task = tx.named(name)?;
    if task.status == Status::Blocked {
        task = Task { reason: task.reason, ..steer::cancel(tx, name, by)? };
    }
    if !task.status.is_final() {
        return Err(wrong_status(&task, "finish or cancel it before archiving it"));
    }
    if task.archived_at.is_none() {
        task.archived_at = Some(tx.now.wall);
        tx.save_task(&mut task)?;
        tx.emit(task.id, EventKind::Archived, json!({}))?;
    }
    Ok(task)
}

/// The finished tasks that an open one depends on, directly or through finished
/// ones: a summary may point to older files.
#[derive(Default)]
pub struct Needed(HashSet<TaskId>);

impl Needed {
    pub fn find(tx: &Tx) -> Result<Self> {
        const PAGE: u32 = 1000;
        let statuses = Status::ALL.into_iter().filter(|status| !status.is_final()).collect();
        let open = store::TaskFilter { statuses, ..store::TaskFilter::outlines() };
        let mut needed = HashSet::new();
        let mut after = TaskId(0);
        loop {
            let page = tx.tasks(&open, after, PAGE)?;
            let Some(last) = page.last() else { return Ok(Self(needed)) };
            after = last.id;
            let mut stack: Vec<_> = page.into_iter().flat_map(|task| task.parents).collect();
            while let Some(id) = stack.pop() {
                if needed.insert(id) {
                    stack.extend(tx.parents(id)?);
                }
            }
        }
    }

    /// It looks at the task's children again, as one may have been added since.
    pub fn has(&self, tx: &Tx, task: TaskId) -> Result<bool> {
        Ok(self.0.contains(&task)
            || tx.children_in_brief(task)?.iter().any(|child| !child.status.is_final()))
    }
}

/// Records that a task's files are gone. Its runs and events stay, and the end of each salvaged log.
pub fn note_collected(tx: &Tx, task: TaskId, saved: Option<&str>) -> Result<()> {
    tx.delete_attachments(task)?;
    for run in tx.all_runs(task)? {
        if let Some(salvage) = tx.salvage(run.id)? {
            tx.put_salvage(run.id, Some(&salvage.cut_to(bounds::COLLECTED_TAIL)))?;
        }
    }
    tx.emit(task, EventKind::Collected, json!({"commit": saved}))
}

/// Records that a landed task's workspace is gone, and its branch if one is named.
pub fn note_freed(tx: &Tx, task: TaskId, saved: Option<&str>, branch: Option<&str>) -> Result<()> {
    tx.emit(task, EventKind::Collected, json!({"commit": saved, "branch": branch}))
}

/// Stores the bundle with a landed task's own commits, so that their refs can go.
pub fn keep_commits(tx: &Tx, task: TaskId, host: &str, bundle: &[u8]) -> Result<()> {
    tx.put_blob(task, &Run::collected_bundle_name(host), bundle)
}

/// The commits that the board's records name for a task.
pub fn commits_of(tx: &Tx, task: &Task) -> Result<BTreeSet<String>> {
    let mut commits = BTreeSet::new();
    if let Some(work) = task.work.clone() {
        commits.extend([work.start, work.base, work.commit]);
    }
    for run in tx.runs(task.id)? {
        let Some(changes) = run.changes else { continue };
        commits.extend([changes.base, changes.head].into_iter().chain(changes.work));
        commits.extend(tx.salvage(run.id)?.and_then(|salvage| salvage.commit));
    }
    Ok(commits)
}

/// Records that someone has rebased a task's landing, unless the task has changed since `old` was read.
pub fn note_rebase(tx: &Tx, task: TaskId, old: &Landed, new: &Landed) -> Result<()> {
    let mut task = tx.task(task)?;
    if task.landed.as_ref() != Some(old) {
        return Ok(());
    }
    task.landed = Some(new.clone());
    tx.save_task(&mut task)
}
