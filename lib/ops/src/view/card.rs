//! A task as an entry of a list.

use super::words;
use kb_board::store::TaskFilter;
use kb_board::*;
use schemars::JsonSchema;
use serde::Serialize;

/// A task in a list, in few enough bytes that a page of them is small.
#[derive(Clone, Serialize, JsonSchema)]
pub struct Card {
    pub task: TaskId,
    pub title: String,
    pub status: Status,
    pub assignee: Option<String>,
    pub priority: i64,
    /// Its repository, if the board has several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repo: Option<String>,
    /// Why it waits, how far it is, or its result.
    pub detail: String,
    /// The tasks that cannot start or land until it has been reviewed.
    pub holds_up: Vec<TaskId>,
    pub question: Option<Question>,
    /// These are of its open run.
    pub run: Option<RunId>,
    pub age_seconds: Option<u64>,
    pub progress: Option<Progress>,
    pub cost_usd: Option<f64>,
}

impl Card {
    pub fn of(tx: &Tx, task: Task) -> kb_board::Result<Self> {
        let run = task.run.or(task.landing_run()).map(|id| tx.run(id)).transpose()?.flatten();
        let news = run.as_ref().and_then(|run| run.note.clone().or(run.usage.activity.clone()));
        let is_stopping = run.as_ref().is_some_and(|run| run.request.is_some());
        let detail = match news {
            _ if is_stopping => "stopping".into(),
            Some(news) if !task.is_goal() => news,
            _ => words::detail_with_relatives(tx, &task)?,
        };
        Ok(Self {
            detail: text::head(&detail, 400).into(),
            repo: tx.repo_name(&task),
            holds_up: words::holds_up(tx, &task)?,
            age_seconds: run.as_ref().map(|run| tx.now.wall.since(run.claimed_at).as_secs()),
            progress: run.as_ref().and_then(|run| run.progress),
            cost_usd: run.and_then(|run| run.usage.cost_usd),
            task: task.id,
            question: task.question,
            title: task.title,
            status: task.status,
            assignee: task.assignee,
            priority: task.priority,
            run: task.run.or(task.landing.and_then(|landing| landing.run)),
        })
    }

    /// A page of one status: of finished tasks the newest first, and of others the oldest.
    pub fn column(
        tx: &Tx,
        status: Status,
        filter: &TaskFilter,
        after: TaskId,
        limit: u32,
    ) -> kb_board::Result<Vec<Self>> {
        let filter = TaskFilter {
            statuses: vec![status],
            newest_first: status.is_final(),
            ..filter.clone()
        };
        tx.tasks(&filter, after, limit)?.into_iter().map(|task| Self::of(tx, task)).collect()
    }

    /// Its title, after the name of its repository if it needs one.
    pub fn heading(&self) -> String {
        self.repo.iter().map(|repo| format!("{repo}: ")).chain([self.title.clone()]).collect()
    }

    /// Its age and progress, if it runs.
    pub fn pace(&self) -> String {
        let age =
            self.age_seconds.map(|seconds| words::span(std::time::Duration::from_secs(seconds)));
        age.into_iter()
            .chain(self.progress.map(|progress| progress.to_string()))
            .collect::<Vec<_>>()
            .join("  ")
    }
}
