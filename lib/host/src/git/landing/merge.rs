//! Merging a batch onto a tip, task by task, with no working files.
//!
//! What lands is the change that was reviewed: from the work's base to its
//! commit. The base need not be in the target's history, as when it is the work
//! of a parent that was squashed.

use super::Change;
use super::commits::{self, Committer, WORK_TRAILER};
use crate::git::Git;
use anyhow::Result;
use kb_board::{Fate, Hindrance, LandMethod, Merged, Obstacle, TaskId, text};
use std::collections::{BTreeMap, HashMap, HashSet};

pub fn merge_all(committer: &Committer, tip: &str, changes: &[Change]) -> Result<Merged> {
    let survey = Survey::take(committer.repo, tip, changes)?;
    let mut chain = Chain { committer, commit: tip.into(), tree: survey.tree.clone() };
    let mut fates = BTreeMap::new();
    for change in changes {
        let fate = match survey.fate_without_merging(change, tip, &fates) {
            Some(fate) => fate,
            None if change.method == LandMethod::Pr => Fate::Merged(change.commit.clone()),
            None => match chain.add(change, survey.is_on_target(&change.base))? {
                Fate::Merged(commit) if commit == tip => Fate::Already(commit),
                fate => fate,
            },
        };
        fates.insert(change.task, fate);
    }
    Ok(Merged { tip: tip.into(), fates, candidate: chain.commit, ..Merged::default() })
}

/// What the repository has of a whole batch, asked in a few calls.
struct Survey {
    /// The tip's.
    tree: String,
    /// Of the commits that the batch names.
    present: HashSet<String>,
    off_target: HashSet<String>,
    /// Each work that kb has landed since the batch's bases, with its commit on the target.
    landed: HashMap<String, String>,
}

impl Survey {
    fn take(repo: &Git, tip: &str, changes: &[Change]) -> Result<Self> {
        let ancestors = changes
            .iter()
            .flat_map(|change| &change.ancestors)
            .flat_map(|ancestor| &ancestor.commit);
        let named =
            changes.iter().flat_map(|change| [&change.base, &change.commit]).chain(ancestors);
        let asked = format!(
            "{tip}^{{tree}}\n{}",
            named.map(|commit| format!("{commit}\n")).collect::<String>()
        );
        let answer = repo.feed(["cat-file", "--batch-check=%(objectname)"], asked)?;
        let mut answer = answer.lines().map(String::from);
        let tree = answer.next().unwrap_or_default();
        let present: HashSet<_> = answer.filter(|line| !line.ends_with(" missing")).collect();

        let range = format!(
            "^{tip}\n{}",
            present.iter().map(|commit| format!("{commit}\n")).collect::<String>()
        );
        let off_target =
            repo.feed(["rev-list", "--stdin"], range)?.lines().map(Into::into).collect();

        let bases =
            changes.iter().map(|change| &*change.base).filter(|base| present.contains(*base));
        let oldest = repo.run(["merge-base", "--octopus", tip].into_iter().chain(bases));
        let format = format!("--format=%H %(trailers:key={WORK_TRAILER},valueonly,separator=%x20)");
        let range = oldest.map_or(tip.into(), |oldest| format!("{oldest}..{tip}"));
        let log = repo.run(["rev-list", "--no-commit-header", &format, &range, "--"])?;
        let landed = log.lines().filter_map(|line| line.split_once(' '));
        let landed = landed.map(|(commit, work)| (work.into(), commit.into())).collect();
        Ok(Self { tree, present, off_target, landed })
    }

    fn is_on_target(&self, commit: &str) -> bool {
        self.present.contains(commit) && !self.off_target.contains(commit)
    }

    /// The fate of a change that is not to be merged. `fates` are of those before it.
    fn fate_without_merging(
        &self,
        change: &Change,
        tip: &str,
        fates: &BTreeMap<TaskId, Fate>,
    ) -> Option<Fate> {
        let waits = |obstacle, reason: String| Some(Fate::Waits(Hindrance::new(obstacle, reason)));
        if let Some(commit) = self.landed.get(&change.commit) {
            return Some(Fate::Already(commit.clone()));
        }
        if self.is_on_target(&change.commit) {
            return Some(Fate::Already(change.commit.clone()));
        }
        if !self.present.contains(&change.commit) || !self.present.contains(&change.base) {
            let commit = text::head(&change.commit, 12);
            let reason =
                format!("its work, commit {commit}, is not in this copy of the repository");
            return waits(Obstacle::Trouble, reason);
        }
        if let Some((_, reason)) = change.red.as_ref().filter(|(red, _)| red == tip) {
            return waits(Obstacle::RedTarget, reason.clone());
        }
        for ancestor in &change.ancestors {
            match (fates.get(&ancestor.task), &ancestor.commit) {
                (Some(Fate::Merged(_) | Fate::Already(_)), _) => {}
                (None, Some(commit)) if self.is_on_target(commit) => {}
                (None, Some(_)) => {
                    let id = ancestor.task;
                    let reason = format!(
                        "it builds on task {id}, which has not landed there; `kb land {id}` first"
                    );
                    return waits(Obstacle::Parent, reason);
                }
                _ => return Some(Fate::Behind),
            }
        }
        None
    }
}

/// The tip, with the changes that have been merged so far.
struct Chain<'a> {
    committer: &'a Committer<'a>,
    commit: String,
    tree: String,
}

/// A worker's commit, made again on another tree.
struct Replayed {
    tree: String,
    author: [String; 3],
    message: String,
}

impl Chain<'_> {
    fn add(&mut self, change: &Change, is_base_on_target: bool) -> Result<Fate> {
        let repo = self.committer.repo;
        let takes_history = change.method == LandMethod::Merge;
        let ours = if is_base_on_target || takes_history {
            self.commit.clone()
        } else {
            self.committer.scaffold(&self.tree, &[&self.commit, &change.base])?
        };
        let (tree, files) = repo.merge_trees(&ours, &change.commit)?;
        if !files.is_empty() {
            return Ok(Fate::Conflicts { onto: self.commit.clone(), files });
        }
        if tree == self.tree {
            return Ok(Fate::Merged(self.commit.clone()));
        }

        let replayed =
            if change.method == LandMethod::Rebase { self.replay(change)? } else { Vec::new() };
        match replayed.split_last() {
            Some((last, earlier)) if last.tree == tree => {
                for one in earlier {
                    self.commit_as(one, &commits::without_trailers(&one.message))?;
                }
                self.commit_as(last, &commits::with_footer(repo, change, &last.message))?;
            }
            // A rebase comes here if the work needs one of its merges, as after a conflict.
            _ => {
                let parents = [&*self.commit, &*change.commit];
                let parents = if takes_history { &parents[..] } else { &parents[..1] };
                self.commit =
                    self.committer.commit(&tree, parents, &commits::message(repo, change), None)?;
            }
        }
        self.tree = tree;
        Ok(Fate::Merged(self.commit.clone()))
    }

    fn commit_as(&mut self, replayed: &Replayed, message: &str) -> Result<()> {
        let author = replayed.author.each_ref().map(String::as_str);
        self.commit =
            self.committer.commit(&replayed.tree, &[&self.commit], message, Some(author))?;
        Ok(())
    }

    /// The change's own commits, each applied in turn. Empty if one of them does not apply.
    fn replay(&self, change: &Change) -> Result<Vec<Replayed>> {
        let repo = self.committer.repo;
        let format = "--format=%H%n%P%n%an%n%ae%n%aI%n%B%x00";
        let flags =
            ["rev-list", "--reverse", "--topo-order", "--no-merges", "--no-commit-header", format];
        let range = [&*change.commit, "--not", &change.base, &self.commit, "--"];
        let log = repo.run(flags.into_iter().chain(range))?;

        let mut replayed: Vec<Replayed> = Vec::new();
        for entry in log.split_terminator('\0') {
            let fields: Vec<_> = entry.trim_start().splitn(6, '\n').collect();
            let [commit, parent, name, address, date, message] = fields[..] else {
                return Ok(Vec::new());
            };
            if parent.is_empty() {
                return Ok(Vec::new());
            }
            let so_far = replayed.last().map_or(&self.tree, |last| &last.tree);
            let (tree, conflicts) =
                repo.merge_trees(&self.committer.scaffold(so_far, &[parent])?, commit)?;
            if !conflicts.is_empty() {
                return Ok(Vec::new());
            }
            if tree != *so_far {
                let message = text::head(message, 64 << 10).into();
                replayed.push(Replayed {
                    tree,
                    author: [name, address, date].map(Into::into),
                    message,
                });
            }
        }
        Ok(replayed)
    }
}
