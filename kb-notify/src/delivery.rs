//! The lines that `kb-notify` prints.

use kb_board::time::Time;
use kb_board::{EventId, TaskId};
use schemars::JsonSchema;
use serde::Serialize;

#[derive(Serialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Delivery {
    Sent(Handled),
    /// Given up: by `--skip`, or since the service will never take it.
    Skipped(Handled),
    Failed(Trouble),
    /// The sink failed earlier, and its wait is not over.
    Waiting(Trouble),
}

#[derive(Serialize, JsonSchema)]
pub struct Handled {
    pub sink: String,
    pub event: EventId,
    pub task: Option<TaskId>,
    /// Why the service will never take it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Trouble {
    pub sink: String,
    pub event: Option<EventId>,
    pub error: Option<String>,
    pub retry_at: Option<Time>,
}
