//! Making, merging and comparing commits, with no working files.

use crate::Git;
use crate::command::{complaint, stdout};
use anyhow::{Result, bail};
use std::process::Command;

pub const KB_IDENTITY: [(&str, &str); 4] = [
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
    pub fn contains(&self, commit: &str, ancestor: &str) -> Result<bool> {
        Ok(commit == ancestor
            || self.succeeds(["merge-base", "--is-ancestor", ancestor, commit])?)
    }

    pub fn tree_of(&self, commit: &str) -> Result<String> {
        self.run(["rev-parse", &format!("{commit}^{{tree}}")])
    }

    /// It commits as the user, or as kb if they have not said who they are.
    pub fn committing(&self) -> Result<Self> {
        Ok(if self.has_identity()? { self.clone() } else { self.with_variables(KB_IDENTITY) })
    }

    pub fn has_identity(&self) -> Result<bool> {
        self.with(["user.useConfigOnly=true"]).succeeds(["var", "GIT_COMMITTER_IDENT"])
    }

    /// It runs no hook and needs no signing key, since nobody is there to answer either.
    pub fn commit_tree(&self, tree: &str, parents: &[&str], message: &str) -> Result<String> {
        let message = message.replace('\0', "");
        let mut args = vec!["commit-tree", "--no-gpg-sign", "-m", &message, tree];
        args.extend(parents.iter().flat_map(|parent| ["-p", parent]));
        self.committing()?.run(args)
    }

    /// Makes a commit only if neither holds the other.
    pub fn merge(&self, ours: &str, theirs: &str, message: &str) -> Result<Merge> {
        for (later, earlier) in [(ours, theirs), (theirs, ours)] {
            if self.contains(later, earlier)? {
                return Ok(Merge { commit: later.into(), conflicts: Vec::new() });
            }
        }
        let (tree, conflicts) = self.merge_trees(ours, theirs)?;
        Ok(Merge { commit: self.commit_tree(&tree, &[ours, theirs], message)?, conflicts })
    }

    /// The tree of their merge, and the files in it that have conflicts.
    pub fn merge_trees(&self, ours: &str, theirs: &str) -> Result<(String, Vec<String>)> {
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
    pub fn short_stat(&self, from: &str, to: &str) -> Result<String> {
        Ok(stdout(self.diff(&["-M", "--shortstat"], from, to).output()?)?.trim().into())
    }

    /// The first [`LISTED`] of them.
    pub fn changed_files(&self, from: &str, to: &str) -> Result<Vec<String>> {
        let listing = stdout(self.diff(&["--name-only", "-z"], from, to).output()?)?;
        Ok(listing.split_terminator('\0').take(LISTED).map(Into::into).collect())
    }

    fn diff(&self, flags: &[&str], from: &str, to: &str) -> Command {
        let mut command = self.command(["diff-tree", "-r", "--ignore-submodules=none"]);
        command.args(flags).args(["--end-of-options", from, to, "--"]);
        command
    }
}

/// How many commits and files a record lists.
pub const LISTED: usize = 1000;
