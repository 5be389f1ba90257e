//! Worktrees, through the `git` program.
//!
//! In the user's repository kb adds only objects, the task's branch, refs under
//! `refs/kb/` and git's own record of the worktree. Names that users give reach
//! git as full ref names or after `--end-of-options`, never as options.

mod bundle;
mod checkout;
mod found;
mod snapshot;

pub use bundle::RemoteAttempt;
pub use checkout::Conflict;
pub use snapshot::{Draft, Snapshot};

use crate::JsonFile;
use anyhow::{Context, Result, bail};
use kb_board::{RunId, TaskId, invalid};
use serde::{Deserialize, Serialize};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

/// Variables that would point git at another repository, as they do when a tick
/// is started from a hook.
pub const REPOSITORY_VARIABLES: &[&str] = &[
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_NAMESPACE",
    "GIT_PREFIX",
];

/// The worktree that a task asks for.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Worktree {
    pub task: TaskId,
    pub repo: PathBuf,
    pub path: PathBuf,
    pub branch: String,
    pub base: Option<String>,
    /// The parents that worked in worktrees, of this repository or another.
    pub parents: Vec<ParentWork>,
    /// The last attempt, if it was on another host, and the bundles of that and of such parents.
    pub carried: Option<RemoteAttempt>,
    pub bundles: Vec<PathBuf>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ParentWork {
    pub task: TaskId,
    pub repo: PathBuf,
    pub branch: String,
    /// Stands in for the branch once that has been merged and deleted.
    pub head: String,
    /// It ran on another host, so a branch of that name here may be stale.
    pub is_elsewhere: bool,
}

/// What kb remembers of a worktree that it made, in a file beside it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Record {
    pub repo: PathBuf,
    pub branch: String,
    /// The commit that the task's change is measured from.
    pub base: String,
    /// The commit that the latest run started from.
    pub resumed_at: String,
    /// The files are all there. Until then no worker has been in it.
    pub is_ready: bool,
    /// The latest run on another host that it was brought up to.
    pub carried: Option<RunId>,
}

pub fn record(worktree: &Path) -> JsonFile<Record> {
    JsonFile::at(worktree.with_extension("json"))
}

#[derive(Clone)]
pub struct Git {
    dir: PathBuf,
    is_worktree: bool,
    index: Option<PathBuf>,
}

impl Git {
    /// The repository whose top, or git directory, is `path`.
    pub fn repository(path: &Path) -> kb_board::Result<Self> {
        let git = Self { dir: path.into(), is_worktree: false, index: None };
        let refuse = |why: String| {
            invalid!("{} is not a git repository that kb can use: {why}", path.display())
        };
        if !path.is_dir() {
            return Err(refuse("there is no such directory".into()));
        }
        match git.run(["rev-parse", "--show-prefix"]).map_err(|why| refuse(format!("{why:#}")))? {
            prefix if prefix.is_empty() => Ok(git),
            prefix => Err(refuse(format!("it is only the folder {prefix} of one; name the top"))),
        }
    }

    /// One of our worktrees. Git is told exactly where it is: left to search,
    /// it would find the user's checkout if the board lies inside that.
    fn worktree(path: &Path) -> Self {
        Self { dir: path.into(), is_worktree: true, index: None }
    }

    pub fn command(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Command {
        let mut command = Command::new("git");
        for name in REPOSITORY_VARIABLES {
            command.env_remove(name);
        }
        command.arg("-C").arg(&self.dir).stdin(Stdio::null()).env("GIT_TERMINAL_PROMPT", "0");
        if self.is_worktree {
            command.args(["--git-dir=.git", "--work-tree=."]);
        }
        command.envs(self.index.iter().map(|index| ("GIT_INDEX_FILE", index)));
        // Start no daemon, and sync what is saved.
        for setting in [
            "core.fsmonitor=false",
            "gc.auto=0",
            "core.splitIndex=false",
            "core.fsync=objects,reference",
        ] {
            command.args(["-c", setting]);
        }
        command.args(args);
        command
    }

    fn output(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Result<Output> {
        self.command(args).output().context("cannot run git; is it installed?")
    }

    /// Its stdout, or its complaint on one line.
    fn run(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Result<String> {
        stdout(self.output(args)?)
    }

    fn succeeds(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Result<bool> {
        Ok(self.output(args)?.status.success())
    }

    /// The commit that `name` stands for, if any.
    pub fn commit(&self, name: &str) -> Option<String> {
        self.run([
            "rev-parse",
            "--verify",
            "--quiet",
            "--end-of-options",
            &format!("{name}^{{commit}}"),
        ])
        .ok()
    }

    /// The commit that a task's `base` names; with none, HEAD.
    pub fn base(&self, base: Option<&str>) -> kb_board::Result<String> {
        let place = self.dir.display();
        self.commit(base.unwrap_or("HEAD")).ok_or_else(|| match base {
            Some(base) => invalid!("the base {base:?} is not a commit or a branch in {place}"),
            None => invalid!("the repository {place} is empty; make a first commit"),
        })
    }

    pub fn branch_tip(&self, branch: &str) -> Option<String> {
        self.commit(&format!("refs/heads/{branch}"))
    }

    fn contains(&self, commit: &str, ancestor: &str) -> Result<bool> {
        self.succeeds(["merge-base", "--is-ancestor", ancestor, commit])
    }

    /// The directory that all worktrees of the repository share.
    fn common_dir(&self) -> Result<PathBuf> {
        Ok(self.run(["rev-parse", "--path-format=absolute", "--git-common-dir"])?.into())
    }

    /// A commit in kb's own name, so that it needs no identity and no signing key.
    fn commit_tree(&self, tree: &str, parents: &[&str], message: &str) -> Result<String> {
        let mut command = self.command(["commit-tree", "--no-gpg-sign", "-m", message, tree]);
        command.args(parents.iter().flat_map(|parent| ["-p", parent]));
        for role in ["AUTHOR", "COMMITTER"] {
            command
                .env(format!("GIT_{role}_NAME"), "kb")
                .env(format!("GIT_{role}_EMAIL"), "kb@localhost");
        }
        stdout(command.output()?)
    }

    /// A diff that `git apply` takes, whatever the user's settings are.
    pub fn patch(&self, from: &str, to: &str) -> Command {
        self.command([
            "diff-tree",
            "-p",
            "--binary",
            "-M",
            "--no-ext-diff",
            "--end-of-options",
            from,
            to,
            "--",
        ])
    }

    pub fn stat(&self, from: &str, to: &str) -> Command {
        self.command([
            "diff-tree",
            "-r",
            "-M",
            "--stat=100,70,200",
            "--end-of-options",
            from,
            to,
            "--",
        ])
    }
}

fn stdout(output: Output) -> Result<String> {
    if !output.status.success() {
        let complaint = String::from_utf8_lossy(&output.stderr);
        bail!("git: {}", complaint.split_whitespace().collect::<Vec<_>>().join(" "));
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim_end_matches('\n').to_owned())
}

/// The repository that `dir` is in, by a path that outlasts any worktree, and its commit there.
pub fn place_of(dir: &Path) -> kb_board::Result<(PathBuf, String)> {
    let git = Git { dir: dir.into(), is_worktree: false, index: None };
    let common = git.common_dir().map_err(|why| invalid!("{why:#}"))?;
    let top = match common.parent() {
        Some(top) if common.ends_with(".git") => top,
        _ => &common,
    };
    Ok((top.into(), git.base(None)?))
}

/// The directories that a commit in `workspace` writes to, if it is the top of a checkout.
pub fn directories(workspace: &Path) -> Vec<String> {
    let ask = ["rev-parse", "--path-format=absolute", "--git-common-dir", "--git-dir"];
    let listing = Git::worktree(workspace).run(ask).unwrap_or_default();
    listing.lines().map(Into::into).collect()
}

pub fn check_branch_name(branch: &str) -> kb_board::Result<()> {
    let git = Git { dir: "/".into(), is_worktree: false, index: None };
    let is_valid = git.succeeds(["check-ref-format", &format!("refs/heads/{branch}")]);
    if is_valid.map_err(|why| invalid!("{why:#}"))?
        && !branch.starts_with('-')
        && !["HEAD", "@"].contains(&branch)
    {
        Ok(())
    } else {
        Err(invalid!(
            "`branch`: {branch:?} is not a valid branch name; `git help check-ref-format` has the rules"
        ))
    }
}
