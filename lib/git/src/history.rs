//! Making, merging and comparing commits, with no working files.

use crate::command::stdout;
use crate::{Applied, Change, Conflict, Git};
use anyhow::Result;
use std::collections::BTreeMap;
use std::process::Command;
use std::sync::PoisonError;

pub const KB_IDENTITY: [(&str, &str); 4] = [
    ("GIT_AUTHOR_NAME", "kb"),
    ("GIT_AUTHOR_EMAIL", "kb@localhost"),
    ("GIT_COMMITTER_NAME", "kb"),
    ("GIT_COMMITTER_EMAIL", "kb@localhost"),
];

/// A commit with two parents, or the later of the two if it has the other.
#[derive(Default)]
pub struct Merge {
    pub commit: String,
    /// As in [`Applied`](crate::Applied).
    pub conflicts: Vec<Conflict>,
    pub unmerged: Vec<u8>,
}

impl Merge {
    pub fn clean(commit: &str) -> Self {
        Self { commit: commit.into(), ..Self::default() }
    }
}

impl Git {
    pub fn contains(&self, commit: &str, ancestor: &str) -> Result<bool> {
        Ok(commit == ancestor
            || self.succeeds(["merge-base", "--is-ancestor", ancestor, commit])?)
    }

    pub fn tree_of(&self, commit: &str) -> Result<String> {
        let trees = || self.trees.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = trees().get(commit) {
            return Ok(known.clone());
        }
        let tree = self.run(["rev-parse", &format!("{commit}^{{tree}}")])?;
        // A name may come to mean another commit, and an id cannot.
        if commit.len() == tree.len() && commit.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            trees().insert(commit.into(), tree.clone());
        }
        Ok(tree)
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
        self.committing()?.writing()?.run(args)
    }

    /// Merges two commits by their history, and makes a third only if neither has the other.
    pub fn merge(&self, ours: &str, theirs: &str, message: &str) -> Result<Merge> {
        let shared = match self.merge_base(ours, theirs) {
            Some(shared) if shared == theirs => return Ok(Merge::clean(ours)),
            Some(shared) if shared == ours => return Ok(Merge::clean(theirs)),
            Some(shared) => shared,
            None => self.empty_tree()?,
        };
        self.carry(&Change::new(&shared, ours), theirs, message)
    }

    /// A commit that has the change on `onto`, and the history of both.
    pub fn carry(&self, change: &Change, onto: &str, message: &str) -> Result<Merge> {
        let Applied { tree, conflicts, unmerged } = self.apply(change, onto)?;
        let commit = self.commit_tree(&tree, &[&change.commit, onto], message)?;
        Ok(Merge { commit, conflicts, unmerged })
    }

    /// Whether a forge would find a conflict between two commits. It goes by their history, and has no merge drivers.
    pub fn conflicts_on_a_forge(&self, one: &str, other: &str) -> Result<bool> {
        let nothing = self.empty_tree()?;
        let (git, _folder) = self.with_attributes_of(&nothing)?;
        Ok(git.output(["merge-tree", "--write-tree", "--no-messages", one, other])?.status.code()
            == Some(1))
    }

    /// Whether a branch has had the change at some time, by a merge, a squash or a rebase.
    pub fn has_taken_in(&self, tip: &str, change: &Change) -> Result<bool> {
        const MOST_COMMITS: usize = 20;
        if self.contains(tip, &change.commit)? {
            return Ok(true);
        }
        let mut ask =
            self.command(["--literal-pathspecs", "rev-list", "--first-parent", "--reverse"]);
        ask.args([tip, "--not", &change.base, "--"]);
        ask.args(self.differences(&change.base, &change.commit)?.keys().take(LISTED));
        for commit in [tip].into_iter().chain(stdout(ask.output()?)?.lines().take(MOST_COMMITS)) {
            if self.apply(change, commit)?.tree == self.tree_of(commit)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub fn merge_base(&self, one: &str, other: &str) -> Option<String> {
        if one == other { Some(one.into()) } else { self.run(["merge-base", one, other]).ok() }
    }

    /// A diff that `git apply` takes, whatever the user's settings are.
    pub fn patch(&self, from: &str, to: &str) -> Command {
        self.diff(&["-p", "--binary", "-M", "--no-ext-diff"], from, to)
    }

    /// As [`Git::patch`], with no bytes of binary files.
    pub fn readable_patch(&self, from: &str, to: &str) -> Command {
        self.diff(&["-p", "-M", "--no-ext-diff"], from, to)
    }

    /// Every file that differs, with its added and removed lines if it is text. A renamed one is two.
    pub fn lines_by_file(&self, from: &str, to: &str) -> Result<Vec<(String, Option<[u64; 2]>)>> {
        let listing = stdout(self.diff(&["--numstat", "-z"], from, to).output()?)?;
        let read = |record: &str| {
            let [added, removed, path] = record.splitn(3, '\t').collect::<Vec<_>>()[..] else {
                return None;
            };
            let counts = added.parse().ok().zip(removed.parse().ok());
            Some((path.to_owned(), counts.map(|(added, removed)| [added, removed])))
        };
        Ok(listing.split_terminator('\0').filter_map(read).collect())
    }

    pub fn stat(&self, from: &str, to: &str) -> Command {
        self.diff(&["-M", "--stat=100,70"], from, to)
    }

    /// As [`Git::stat`], but short enough to store: it names only the first 200 files.
    pub fn bounded_stat(&self, from: &str, to: &str) -> Result<String> {
        stdout(self.diff(&["-M", "--stat=100,70,200"], from, to).output()?)
    }

    /// Empty if nothing differs.
    pub fn short_stat(&self, from: &str, to: &str) -> Result<String> {
        if from == to {
            return Ok(String::new());
        }
        Ok(stdout(self.diff(&["-M", "--shortstat"], from, to).output()?)?.trim().into())
    }

    /// The first [`LISTED`] of them.
    pub fn changed_files(&self, from: &str, to: &str) -> Result<Vec<String>> {
        let listing = stdout(self.diff(&["--name-only", "-z"], from, to).output()?)?;
        Ok(listing.split_terminator('\0').take(LISTED).map(Into::into).collect())
    }

    /// The lines that are added and removed, for the 20 text files that change most.
    pub fn changed_lines(&self, from: &str, to: &str) -> Result<BTreeMap<String, [u64; 2]>> {
        let all = self.lines_by_file(from, to)?.into_iter();
        let mut files = Vec::from_iter(all.filter_map(|(path, counts)| Some((path, counts?))));
        files.sort_by_key(|(_, [added, removed])| std::cmp::Reverse(added + removed));
        Ok(files.into_iter().take(20).collect())
    }

    fn diff(&self, flags: &[&str], from: &str, to: &str) -> Command {
        let mut command = self.command(["diff-tree", "-r", "--ignore-submodules=none"]);
        command.args(flags).args(["--end-of-options", from, to, "--"]);
        command
    }
}

/// How many commits and files a record lists.
pub const LISTED: usize = 1000;
