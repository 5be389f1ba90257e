//! Where a task's work is done.

use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use std::{fmt, str::FromStr};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Workspace {
    /// A directory of the task's own, inside the board.
    Scratch,
    /// A directory of the user's, which kb neither makes nor removes.
    Dir(PathBuf),
    /// A private repository inside the board, which borrows this one's objects.
    Clone(PathBuf),
}

impl Workspace {
    /// The user's repository, if the work is a commit.
    pub fn repo(&self) -> Option<&Path> {
        match self {
            Self::Clone(repo) => Some(repo),
            Self::Scratch | Self::Dir(_) => None,
        }
    }

    /// The user's directory or repository.
    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::Dir(path) => Some(path),
            other => other.repo(),
        }
    }
}

impl FromStr for Workspace {
    type Err = String;
    fn from_str(text: &str) -> Result<Self, String> {
        match text.split_once(':').filter(|(_, path)| !path.is_empty() && !path.contains('\0')) {
            Some(("dir", path)) => Ok(Self::Dir(path.into())),
            Some(("clone" | "worktree", path)) => Ok(Self::Clone(path.into())),
            _ if text == "scratch" => Ok(Self::Scratch),
            _ => Err(format!("{text:?} is not a workspace; write clone:REPO, dir:PATH or scratch")),
        }
    }
}

impl fmt::Display for Workspace {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Scratch => f.write_str("scratch"),
            Self::Dir(path) => write!(f, "dir:{}", path.display()),
            Self::Clone(path) => write!(f, "clone:{}", path.display()),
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
