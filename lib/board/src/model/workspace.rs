//! Where a task's work is done.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::{fmt, path::PathBuf, str::FromStr};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Workspace {
    /// A directory of the task's own, inside the board.
    Scratch,
    /// A directory of the user's, which kb neither makes nor removes.
    Dir(PathBuf),
    /// A git worktree of this repository, inside the board.
    Worktree(PathBuf),
}

impl FromStr for Workspace {
    type Err = String;
    fn from_str(text: &str) -> Result<Self, String> {
        match text.split_once(':').filter(|(_, path)| !path.is_empty() && !path.contains('\0')) {
            Some(("dir", path)) => Ok(Self::Dir(path.into())),
            Some(("worktree", path)) => Ok(Self::Worktree(path.into())),
            _ if text == "scratch" => Ok(Self::Scratch),
            _ => Err(format!(
                "{text:?} is not a workspace; write scratch, dir:PATH or worktree:REPO"
            )),
        }
    }
}

impl fmt::Display for Workspace {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Scratch => f.write_str("scratch"),
            Self::Dir(path) => write!(f, "dir:{}", path.display()),
            Self::Worktree(path) => write!(f, "worktree:{}", path.display()),
        }
    }
}

impl TryFrom<String> for Workspace {
    type Error = String;
    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Workspace> for String {
    fn from(workspace: Workspace) -> Self {
        workspace.to_string()
    }
}

/// What a run in a worktree did to the task's branch.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Changes {
    pub branch: String,
    /// The commit that the task started from.
    pub base: String,
    /// The worktree's commit when the run ended.
    pub head: String,
    /// This run's commits, oldest first.
    pub commits: Vec<Commit>,
    /// The files that this run changed, committed or not.
    pub files: Vec<String>,
    /// The size of the task's whole committed change.
    pub diffstat: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Commit {
    pub id: String,
    pub subject: String,
}
