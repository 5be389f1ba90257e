//! Making, merging, keeping and comparing commits, with no working files.

use super::Git;
use super::command::{complaint, stdout};
use anyhow::{Result, bail};
use kb_board::TaskId;
use std::process::Command;

kb_board::names! {
    /// Why kb holds a commit. Its ref is `refs/kb/WHY/TASK/COMMIT`: named by its
    /// own id, so that no save from any board replaces another.
    pub enum Keep {
        /// It is, or was, a task's work or the base of that.
        Work = "work",
        /// A worker left it off the task's branch.
        Salvage = "salvage",
        /// kb itself once set the task's branch to it.
        Published = "published",
        /// Its parents are all that a clone was shown.
        Borrowed = "borrowed",
    }
}

impl Keep {
    pub fn name(self, task: TaskId, commit: &str) -> String {
        format!("refs/kb/{self}/{task}/{commit}")
    }
}

pub(super) const KB_IDENTITY: [(&str, &str); 4] = [
    ("GIT_AUTHOR_NAME", "kb"),
    ("GIT_AUTHOR_EMAIL", "kb@localhost"),
    ("GIT_COMMITTER_NAME", "kb"),
    ("GIT_COMMITTER_EMAIL", "kb@localhost"),
];

pub struct Merge {
    /// Where there are conflicts, its files have git's markers.
    pub commit: String,
    pub conflicts: Vec<String>,
}

impl Git {
    pub(super) fn contains(&self, commit: &str, ancestor: &str) -> Result<bool> {
        Ok(commit == ancestor
            || self.succeeds(["merge-base", "--is-ancestor", ancestor, commit])?)
    }

    pub(super) fn tree_of(&self, commit: &str) -> Result<String> {
        self.run(["rev-parse", &format!("{commit}^{{tree}}")])
    }

    /// It commits as the user, or as kb if they have not said who they are.
    pub(super) fn committing(&self) -> Result<Self> {
        Ok(if self.has_identity()? { self.clone() } else { self.with_variables(KB_IDENTITY) })
    }

    pub(super) fn has_identity(&self) -> Result<bool> {
        self.with(["user.useConfigOnly=true"]).succeeds(["var", "GIT_COMMITTER_IDENT"])
    }

    /// It runs no hook and needs no signing key, since nobody is there to answer either.
    pub(super) fn commit_tree(
        &self,
        tree: &str,
        parents: &[&str],
        message: &str,
    ) -> Result<String> {
        let message = message.replace('\0', "");
        let mut args = vec!["commit-tree", "--no-gpg-sign", "-m", &message, tree];
        args.extend(parents.iter().flat_map(|parent| ["-p", parent]));
        self.committing()?.run(args)
    }

    /// Makes a commit only if neither holds the other.
    pub(super) fn merge(&self, ours: &str, theirs: &str, message: &str) -> Result<Merge> {
        for (later, earlier) in [(ours, theirs), (theirs, ours)] {
            if self.contains(later, earlier)? {
                return Ok(Merge { commit: later.into(), conflicts: Vec::new() });
            }
        }
        let (tree, conflicts) = self.merge_trees(ours, theirs)?;
        Ok(Merge { commit: self.commit_tree(&tree, &[ours, theirs], message)?, conflicts })
    }

    /// The tree of their merge, and the files in it that have conflicts.
    pub(super) fn merge_trees(&self, ours: &str, theirs: &str) -> Result<(String, Vec<String>)> {
        let flags = ["--write-tree", "--name-only", "--no-messages", "--allow-unrelated-histories"];
        let output =
            self.command(["merge-tree", "-z"]).args(flags).args([ours, theirs]).output()?;
        let listing = String::from_utf8_lossy(&output.stdout);
        let mut fields = listing.split_terminator('\0');
        let (Some(code @ (0 | 1)), Some(tree)) = (output.status.code(), fields.next()) else {
            bail!("git cannot merge {theirs} into {ours}: {}", complaint(&output));
        };
        let mut conflicts: Vec<String> = fields.map(Into::into).collect();
        if code == 1 && conflicts.is_empty() {
            conflicts.push("a renamed directory".into());
        }
        Ok((tree.into(), conflicts))
    }

    /// Holds a commit against `git gc`, and returns the ref.
    pub(super) fn keep(&self, why: Keep, task: TaskId, commit: &str) -> Result<String> {
        let name = why.name(task, commit);
        self.set_own_ref(&name, commit)?;
        Ok(name)
    }

    /// A diff that `git apply` takes, whatever the user's settings are.
    pub fn patch(&self, from: &str, to: &str) -> Command {
        self.diff(&["-p", "--binary", "-M", "--no-ext-diff"], from, to)
    }

    /// As [`Git::patch`], with no bytes of binary files.
    pub fn readable_patch(&self, from: &str, to: &str) -> Command {
        self.diff(&["-p", "-M", "--no-ext-diff"], from, to)
    }

    pub fn stat(&self, from: &str, to: &str) -> Command {
        self.diff(&["-M", "--stat=100,70,200"], from, to)
    }

    /// Empty if nothing differs.
    pub(super) fn short_stat(&self, from: &str, to: &str) -> Result<String> {
        Ok(stdout(self.diff(&["-M", "--shortstat"], from, to).output()?)?.trim().into())
    }

    /// The first [`LISTED`] of them.
    pub(super) fn changed_files(&self, from: &str, to: &str) -> Result<Vec<String>> {
        let listing = stdout(self.diff(&["--name-only", "-z"], from, to).output()?)?;
        Ok(listing.split_terminator('\0').take(LISTED).map(Into::into).collect())
    }

    fn diff(&self, flags: &[&str], from: &str, to: &str) -> Command {
        let mut command = self.command(["diff-tree", "-r", "--ignore-submodules=none"]);
        command.args(flags).args(["--end-of-options", from, to, "--"]);
        command
    }
}

/// How many commits and files a record on the board lists.
pub const LISTED: usize = 1000;
