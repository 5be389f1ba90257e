//! The tools' arguments. The doc comments are what a model reads.

use kb_board::{Field, TaskId, TaskRef};
use rmcp::schemars::{self, JsonSchema};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// A task's id (a number) or its key (a string).
#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
#[schemars(inline)]
pub enum Name {
    Id(i64),
    Key(String),
}

/// Read as on a command line, since a model often quotes a number.
impl From<Name> for TaskRef {
    fn from(name: Name) -> Self {
        match name {
            Name::Id(id) => Self::Id(TaskId(id)),
            Name::Key(text) => text.parse().unwrap_or(Self::Key(text)),
        }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Show {
    /// By default your own.
    pub task: Option<Name>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Other {
    pub task: Name,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct List {
    /// todo, ready, running, review, landing, blocked, done or cancelled.
    pub status: Option<String>,
    pub assignee: Option<String>,
    pub tenant: Option<String>,
    /// The `next` of the page before.
    pub after: Option<i64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Add {
    #[schemars(description = task_fields())]
    pub tasks: Vec<Map<String, Value>>,
}

/// The fields that a model may give a task, with a hint for those whose name is not enough.
fn task_fields() -> String {
    let described = |name: &&str| match *name {
        "command" | "verify" => None,
        "assignee" => Some("`assignee` (the profile that does it)".into()),
        "workspace" => Some("`workspace` (clone:REPO, dir:PATH or scratch)".into()),
        name => Some(format!("`{name}`")),
    };
    let fields: Vec<String> = Field::NAMES.iter().filter_map(described).collect();
    format!(
        "Each has `title`, and may have `key` (a unique name), \
         `parents` (ids, or keys of tasks here or on the board), `priority`, {}.",
        fields.join(", ")
    )
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Link {
    /// The task that comes first.
    pub parent: Name,
    /// The task that waits for it.
    pub child: Name,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Comment {
    /// By default your own.
    pub task: Option<Name>,
    pub text: String,
    /// Stop its worker now, and resume that with the comment.
    #[serde(default)]
    pub interrupt: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Heartbeat {
    /// What is done, and what is next.
    pub note: Option<String>,
    /// Like "12/50".
    pub progress: Option<String>,
    /// What a retry needs in order to carry on.
    pub checkpoint: Option<Map<String, Value>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Complete {
    /// By default your own.
    pub task: Option<Name>,
    /// What you did and how you checked it.
    pub summary: Option<String>,
    /// Values for the tasks that wait on this one.
    pub metadata: Option<Map<String, Value>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Block {
    /// By default your own.
    pub task: Option<Name>,
    /// What you need from a person.
    pub reason: String,
    /// Answers to choose from.
    #[serde(default)]
    pub options: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Answer {
    pub task: Name,
    /// The answer, or the number of an option.
    pub text: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Accept {
    /// By default the one that you are reviewing.
    pub task: Option<Name>,
    /// What you checked, and what you found.
    pub summary: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Reject {
    /// By default the one that you are reviewing.
    pub task: Option<Name>,
    /// Each fault, and what would put it right.
    pub reason: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Attach {
    /// By default your own.
    pub task: Option<Name>,
    /// The file to copy.
    pub path: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Salvage {
    /// By default your own.
    pub task: Option<Name>,
    /// A run's id; by default the task's latest.
    pub run: Option<i64>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Delegate {
    /// What the child should do.
    goal: Option<String>,
    /// All that it needs to know.
    context: Option<String>,
    /// Any of terminal, file and web. By default all that you have.
    toolsets: Option<Vec<String>>,
    /// leaf (the default), or orchestrator to let it delegate in turn.
    role: Option<String>,
    max_iterations: Option<u32>,
    /// By default your own.
    profile: Option<String>,
    /// By default your own.
    model: Option<String>,
    /// For each child, like "10m".
    timeout: Option<Seconds>,
    /// Files that you have read, to be told if they change.
    read_files: Option<Vec<String>>,
    /// Give it a git clone and branch of its own.
    worktree: Option<bool>,
    /// In place of `goal`: up to 100 objects with these same fields, which are then their defaults.
    tasks: Option<Vec<Map<String, Value>>>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(untagged)]
#[schemars(inline)]
enum Seconds {
    Count(f64),
    Duration(String),
}
