//! What a pass prints.

use kb_board::TaskId;
use schemars::JsonSchema;
use serde::Serialize;

kb_board::names! {
    pub enum Kind {
        /// An issue has become a task.
        Added = "added",
        /// A task that had not started has its issue's new text.
        Updated = "updated",
        /// An edit or a comment has become a comment on the task.
        Commented = "commented",
        Answered = "answered",
        Cancelled = "cancelled",
        Reopened = "reopened",
        /// kb's comment on an issue was made or edited.
        Reported = "reported",
        /// A pull request was opened, or found open.
        Opened = "opened",
        /// Its body or its base was changed.
        Edited = "edited",
        /// It waits for something new.
        Waits = "waits",
        SentBack = "sent_back",
        /// The task is to take in a colleague's commit, or to be pushed on a newer base.
        Requeued = "requeued",
        Replied = "replied",
        Merged = "merged",
        Closed = "closed",
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Line {
    pub kind: Kind,
    /// Null for an issue that has not been taken.
    pub task: Option<TaskId>,
    /// The issue or the pull request.
    pub url: String,
    pub detail: Option<String>,
}
