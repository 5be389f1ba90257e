//! Recording what is in a worktree, without changing it.
//!
//! The files are added to a copy of the index, so the branch, the real index
//! and the files stay as the worker left them, and its `index.lock` is no bar.

use super::{Git, Record, record};
use anyhow::{Context, Result};
use kb_board::{Changes, Commit, TaskId, text};
use serde::{Deserialize, Serialize};
use std::fs::{self, File};
use std::path::Path;

/// How many commits and files a run's record lists.
const LISTED: usize = 1000;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Snapshot {
    pub changes: Option<Changes>,
    /// The commit under `refs/kb/salvage/`, if the branch does not hold everything.
    pub commit: Option<String>,
    pub diffstat: Option<String>,
    /// What could not be saved.
    pub error: Option<String>,
}

/// A worktree's files as a tree object that no ref holds yet.
pub struct Draft {
    git: Git,
    pub record: Record,
    pub head: String,
    pub tree: String,
    /// Git's complaint about the files that it had to leave out.
    pub left_out: Option<String>,
}

impl Draft {
    /// `None` if there is no worktree that a worker can have been in.
    pub fn of(path: &Path) -> Result<Option<Self>> {
        let Some(record) = record(path).read()?.filter(|record| record.is_ready && path.exists())
        else {
            return Ok(None);
        };
        let git = Git::worktree(path);
        let own_dir = git.own_dir()?;
        let head = git.commit("HEAD").context("the worktree is on no commit")?;

        let spare = tempfile::tempdir_in(path.parent().unwrap_or(path))?;
        let index = own_dir.join("index");
        let copy = spare.path().join("index");
        let staging = Git { index: Some(copy.clone()), ..git.clone() };
        match fs::metadata(&index) {
            Ok(original) => {
                // Git trusts only entries older than the index, so keep its time.
                fs::copy(&index, &copy)?;
                File::open(&copy)?.set_modified(original.modified()?)?;
            }
            Err(_) => drop(staging.run(["read-tree", "HEAD"])?),
        }
        let left_out =
            staging.run(["add", "--all", "--ignore-errors"]).err().map(|why| why.to_string());
        let tree = staging.run(["write-tree"])?;
        Ok(Some(Self { git, record, head, tree, left_out }))
    }

    /// Whether the task's branch lacks anything: uncommitted work, or commits
    /// made on another branch or on none.
    pub fn is_beyond_branch(&self) -> Result<bool> {
        let on_branch =
            self.git.contains(&format!("refs/heads/{}", self.record.branch), &self.head)?;
        Ok(!on_branch
            || self.git.run(["rev-parse", &format!("{}^{{tree}}", self.head)])? != self.tree)
    }

    /// A repository inside the worktree is saved only as a pointer to its commit.
    pub fn nested_repository(&self) -> Result<Option<String>> {
        let listing = self.git.run(["ls-tree", "-r", "-d", "-z", &self.tree])?;
        let links = listing.split('\0').filter(|entry| entry.starts_with("160000"));
        let mut paths = links.filter_map(|entry| Some(entry.split_once('\t')?.1));
        Ok(paths.find(|path| self.git.dir.join(path).join(".git").exists()).map(Into::into))
    }

    pub fn save(&self, task: TaskId) -> Result<Snapshot> {
        let mut snapshot = Snapshot { error: self.left_out.clone(), ..Snapshot::default() };
        if self.is_beyond_branch()? {
            let commit = self.git.commit_tree(
                &self.tree,
                &[&self.head],
                &format!("Unreviewed draft of task {task}"),
            )?;
            // Named by its own id, so that no save from any board replaces another.
            self.git.run(["update-ref", &format!("refs/kb/salvage/{task}/{commit}"), &commit])?;
            snapshot.diffstat = Some(super::stdout(self.git.stat(&self.head, &commit).output()?)?);
            snapshot.commit = Some(commit);
        }
        snapshot.changes = Some(self.changes()?);
        Ok(snapshot)
    }

    fn changes(&self) -> Result<Changes> {
        let Record { branch, base, resumed_at, .. } = &self.record;
        let range = format!("{resumed_at}..{}", self.head);
        let log = self.git.run([
            "rev-list",
            "--no-commit-header",
            "--format=%H %s",
            "--reverse",
            &format!("-{LISTED}"),
            &range,
            "--",
        ])?;
        let commits = log.lines().filter_map(|line| line.split_once(' '));
        let files =
            self.git.run(["diff-tree", "-r", "--name-only", "-z", resumed_at, &self.tree, "--"])?;
        Ok(Changes {
            branch: branch.clone(),
            base: base.clone(),
            head: self.head.clone(),
            commits: commits
                .map(|(id, subject)| Commit {
                    id: id.into(),
                    subject: text::head(subject, 200).into(),
                })
                .collect(),
            files: files.split_terminator('\0').take(LISTED).map(Into::into).collect(),
            diffstat: self
                .git
                .run(["diff-tree", "-r", "-M", "--shortstat", base, &self.head, "--"])?
                .trim()
                .into(),
        })
    }
}
