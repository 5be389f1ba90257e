//! Events. They are only ever appended, in the transaction of their change.

use super::Tx;
use crate::{Event, EventId, EventKind, Result, Run, RunId, TaskId};
use serde_json::Value;

#[derive(Debug, Clone, Default)]
pub struct EventFilter {
    pub task: Option<TaskId>,
    pub tenant: Option<String>,
}

/// What an event is about: a task, a run, or with neither the board.
#[derive(Default)]
pub(crate) struct Subject(pub Option<TaskId>, pub Option<RunId>);

impl From<TaskId> for Subject {
    fn from(task: TaskId) -> Self {
        Self(Some(task), None)
    }
}

impl From<&Run> for Subject {
    fn from(run: &Run) -> Self {
        Self(Some(run.task), Some(run.id))
    }
}

impl Tx<'_> {
    pub(crate) fn emit(
        &self,
        about: impl Into<Subject>,
        kind: impl Into<&'static str>,
        payload: Value,
    ) -> Result<()> {
        let Subject(task, run) = about.into();
        let kind = kind.into().into();
        self.append(Event { id: EventId(0), task, run, kind, payload, at: self.now.wall })
    }

    /// This transaction may not see the event itself.
    pub(crate) fn append(&self, event: Event) -> Result<()> {
        self.has_events.set(true);
        self.db.append(event)
    }

    /// A page of events in id order.
    pub fn events(&self, filter: &EventFilter, after: EventId, limit: u32) -> Result<Vec<Event>> {
        let task = if filter.task.is_some() { "task = ?2" } else { "?2 IS NULL" };
        let rest = format!(
            "WHERE id > ?1 AND {task} \
             AND (?3 IS NULL OR ?3 = (SELECT tenant FROM tasks WHERE tasks.id = events.task)) \
             ORDER BY id LIMIT ?4"
        );
        self.select(&rest, &[&after, &filter.task, &filter.tenant, &limit])
    }

    /// A task's latest events, oldest first.
    pub fn latest_events(&self, task: TaskId, limit: u32) -> Result<Vec<Event>> {
        let latest = self.select("WHERE task = ? ORDER BY id DESC LIMIT ?", &[&task, &limit])?;
        Ok(latest.into_iter().rev().collect())
    }

    pub fn newest_event_id(&self) -> Result<EventId> {
        self.value("SELECT id FROM events ORDER BY id DESC LIMIT 1", &[])
    }

    pub(crate) fn has_event(&self, run: &Run, kind: EventKind) -> Result<bool> {
        let sql = "SELECT count(*) FROM events WHERE task = ? AND run = ? AND kind = ?";
        self.value(sql, &[&run.task, &run.id, &kind.as_str()])
    }
}
