//! The commits by which a change was made, if they are that change and nothing else.

use crate::tree::{is_binary, line_set, lines};
use crate::{Change, Git};
use anyhow::Result;

pub struct OwnCommit {
    pub id: String,
    parents: Vec<String>,
    /// A name, an address and a date.
    pub author: [String; 3],
    pub message: String,
}

/// A change's commits, each with the tree that it gives on another commit.
pub struct Replay {
    pub steps: Vec<(OwnCommit, String)>,
    /// They are already one line of commits on that one, so they need not be made again.
    pub is_in_place: bool,
}

impl Git {
    /// `None` unless, one by one, they lead from `onto` to the tree `goal`. No tree on the way may
    /// have a file or a line that both ends lack, since no review has seen that.
    pub fn replay(&self, change: &Change, onto: &str, goal: &str) -> Result<Option<Replay>> {
        let mut replay = Replay { steps: Vec::new(), is_in_place: true };
        let mut tree = self.tree_of(onto)?;
        let mut last = onto.to_owned();
        for commit in self.commits_of(change)? {
            replay.is_in_place &= commit.parents == [last];
            last = commit.id.clone();
            let [parent] = &commit.parents[..] else { continue };
            let applied = self.apply(&Change::new(parent, &commit.id), &tree)?;
            let is_whole = applied.conflicts.is_empty() && !commit.author[0].is_empty();
            if !is_whole || !self.lies_between(&applied.tree, onto, goal)? {
                return Ok(None);
            }
            if applied.tree == tree {
                replay.is_in_place = false;
            } else {
                tree = applied.tree;
                replay.steps.push((commit, tree.clone()));
            }
        }
        Ok((tree == goal && !replay.steps.is_empty()).then_some(replay))
    }

    /// Oldest first.
    fn commits_of(&self, change: &Change) -> Result<Vec<OwnCommit>> {
        let format = "--format=%H%n%P%n%an%n%ae%n%aI%n%B%x00";
        let flags = ["rev-list", "--reverse", "--topo-order", "--no-commit-header", format];
        let range = [&*change.commit, "--not", &change.base, "--"];
        let read = |entry: &str| {
            let fields: Vec<_> = entry.trim_start().splitn(6, '\n').collect();
            let [id, parents, name, address, date, message] = fields[..] else { return None };
            Some(OwnCommit {
                id: id.into(),
                parents: parents.split_whitespace().map(Into::into).collect(),
                author: [name, address, date].map(Into::into),
                message: message.into(),
            })
        };
        let log = self.run(flags.into_iter().chain(range))?;
        Ok(log.split_terminator('\0').filter_map(read).collect())
    }

    fn lies_between(&self, tree: &str, from: &str, to: &str) -> Result<bool> {
        if tree == to {
            return Ok(true);
        }
        let whole = self.differences(from, to)?;
        for (path, step) in self.differences(from, tree)? {
            let Some(ends) = whole.get(&path) else { return Ok(false) };
            if step.new.is_none() || step.new == ends.new {
                continue;
            }
            let content = self.content(step.new.as_ref())?;
            let (old, new) = (self.content(ends.old.as_ref())?, self.content(ends.new.as_ref())?);
            let known = &line_set(&old) | &line_set(&new);
            if is_binary(&content) || !lines(&content).all(|line| known.contains(line)) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
