//! What a task knows of its pull request's branch, and telling others' commits there from kb's own.

use super::Git;
use super::keep::Keep;
use anyhow::Result;
use kb_board::{Change, Push, Task, TaskId};
use serde::{Deserialize, Serialize};

/// What a landing needs in order to push for a pull request.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Proposal {
    pub branch: String,
    /// The task whose request it is stacked on, and the branch of that.
    pub parent: Option<(TaskId, String)>,
    /// As in the task's request and its work.
    pub last: Option<Push>,
    pub wants_tip: bool,
    pub taken_in: Option<Change>,
}

impl Proposal {
    pub fn of(task: &Task, own_branch: &str, parent: Option<&Task>) -> Self {
        let request = task.request();
        let branch = match (request, task.landing.as_ref().and_then(|own| own.merged_before)) {
            (Some(request), _) => request.push.branch.clone(),
            (None, Some(number)) => format!("{own_branch}-after-{number}"),
            (None, None) => own_branch.into(),
        };
        Self {
            branch,
            parent: parent.and_then(|its| Some((its.id, its.request()?.push.branch.clone()))),
            last: request.map(|request| request.push.clone()),
            wants_tip: request.is_some_and(|request| request.wants_tip),
            taken_in: task.work.as_ref().and_then(|work| work.taken_in.clone()),
        }
    }
}

/// The commit of others that the work has taken in since the last push, if there is one.
pub(super) fn taken_since<'a>(last: &Push, taken_in: Option<&'a Change>) -> Option<&'a str> {
    taken_in.filter(|taken| taken.base == last.change.commit).map(|taken| &*taken.commit)
}

/// Whether `tip`, the branch's on the remote, is someone else's doing that the work lacks.
pub(super) fn is_news(
    repo: &Git,
    task: TaskId,
    last: &Push,
    taken_in: Option<&Change>,
    tip: &str,
) -> Result<bool> {
    let pushed = &last.change.commit;
    if tip == taken_since(last, taken_in).unwrap_or(pushed) {
        return Ok(false);
    }
    // A landing may have been killed between its push and the board's note of that.
    let is_later_push =
        Keep::Pushed.holds(repo, task, tip) && !repo.contains(pushed, tip).unwrap_or(false);
    Ok(!is_later_push)
}
