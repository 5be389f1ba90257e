//! A task's pull request.

use super::{RunId, Target, TaskId};
use kb_git::Change;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

/// It exists from the first push. A landing run pushes, and a pass over the forge does the rest.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PullRequest {
    /// The latest push, and those before it, oldest first.
    pub push: Push,
    pub earlier_pushes: Vec<Push>,
    /// Its number on the forge, while it is open or once it is merged.
    pub number: Option<u64>,
    /// The number of the last one that was closed with no merge.
    pub closed: Option<u64>,
    /// Null unless the task is `landing` and its work, as that is now, has been pushed.
    pub awaits: Option<Awaited>,
    /// The next push is to be on the tip of the branch that it goes into.
    pub wants_tip: bool,
    /// What has happened to it on the forge. A task that is running is moved when its run ends.
    pub end: Option<RequestEnd>,
    /// The comments, reviews and failed checks that the task has been given.
    pub heard: BTreeSet<String>,
    /// The remarks that are owed a reply, each with the commit that had been pushed when it was heard.
    pub unanswered: BTreeMap<String, String>,
    /// Whether passes over the forge still look at it.
    pub is_followed: bool,
}

/// What a landing run has put on a pull request's branch.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Push {
    pub remote: String,
    pub branch: String,
    /// The branch's tip, and the commit of `base` that it is built on.
    pub change: Change,
    /// The branch that it is to be merged into: the target, or that of its parent's request.
    pub base: String,
    pub parent: Option<TaskId>,
    pub target: Target,
    /// The task's work at the time.
    pub work: Change,
    pub run: RunId,
}

crate::names! {
    pub enum Awaited {
        /// The next pass over the forge.
        Pass = "pass",
        /// No check has reported on it.
        FirstCheck = "first_check",
        Checks = "checks",
        /// Its base fails a check that it fails.
        RedBase = "red_base",
        Parent = "parent",
        /// Its checks have passed.
        Merge = "merge",
        /// Anything else that kb cannot mend.
        Person = "person",
    }
}

impl Awaited {
    pub fn needs_person(self) -> bool {
        !matches!(self, Self::Pass | Self::Checks | Self::Parent)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RequestEnd {
    /// The branch and its commit, and the task's work that this has.
    Merged {
        branch: String,
        commit: String,
        work: String,
    },
    Closed,
}

impl PullRequest {
    pub fn of(push: Push) -> Self {
        Self {
            push,
            earlier_pushes: Vec::new(),
            number: None,
            closed: None,
            awaits: None,
            wants_tip: false,
            end: None,
            heard: BTreeSet::new(),
            unanswered: BTreeMap::new(),
            is_followed: true,
        }
    }

    /// The latest first.
    pub fn pushes(&self) -> impl Iterator<Item = &Push> {
        [&self.push].into_iter().chain(self.earlier_pushes.iter().rev())
    }

    pub fn is_merged(&self) -> bool {
        matches!(self.end, Some(RequestEnd::Merged { .. }))
    }
}
