//! Applying a batch of changes to a tip, task by task, with no working files.

use super::Submission;
use super::commits::{Committer, WORK_TRAILER};
use crate::git::Git;
use crate::git::submodules::Submodule;
use crate::git::target::hindrance_of;
use anyhow::Result;
use kb_board::{Change, Conflict, Fate, Hindrance, LandMethod, Merged, Obstacle, TaskId, text};
use std::collections::BTreeMap;

/// `is_public` says that the result is for a remote.
pub fn merge_all(
    committer: &Committer,
    tip: &str,
    batch: &[Submission],
    is_public: bool,
) -> Merged {
    let mut merged = Merged { tip: tip.into(), candidate: tip.into(), ..Merged::default() };
    for one in batch {
        let settle =
            || match fate_without_merging(committer.repo, one, tip, &merged.fates, is_public)? {
                Some(fate) => Ok(fate),
                None if one.method == LandMethod::Pr => Ok(Fate::Merged(merged.candidate.clone())),
                None => match add(committer, one, &merged.candidate)? {
                    Fate::Merged(commit) if commit == tip => Ok(Fate::Already(commit)),
                    fate => Ok(fate),
                },
            };
        let fate = settle().unwrap_or_else(|error| Fate::Waits(hindrance_of(error)));
        if let Fate::Merged(commit) = &fate {
            merged.candidate.clone_from(commit);
        }
        merged.fates.insert(one.task, fate);
    }
    merged
}

/// `fates` are of those before it in its batch.
fn fate_without_merging(
    repo: &Git,
    one: &Submission,
    tip: &str,
    fates: &BTreeMap<TaskId, Fate>,
    is_public: bool,
) -> Result<Option<Fate>> {
    let waits = |obstacle, reason: String| Ok(Some(Fate::Waits(Hindrance::new(obstacle, reason))));
    if repo.commit(&one.change.commit).is_none() {
        let commit = text::head(&one.change.commit, 12);
        let reason = format!("its work, commit {commit}, is not in this copy of the repository");
        return waits(Obstacle::Trouble, reason);
    }
    if let Some(commit) = landed_in(repo, &one.change, &one.work.commit, tip)? {
        return Ok(Some(Fate::Already(commit)));
    }
    if let Some((_, reason)) = one.red.as_ref().filter(|(red, _)| red == tip) {
        return waits(Obstacle::RedTarget, reason.clone());
    }
    for ancestor in &one.ancestors {
        let change = match (fates.get(&ancestor.task), &ancestor.change) {
            (Some(Fate::Merged(_) | Fate::Already(_)), _) => continue,
            (None, Some(change)) => change,
            _ => return Ok(Some(Fate::Behind)),
        };
        let is_there = ancestor.landed.as_ref().map_or(Ok(false), |at| repo.contains(tip, at))?
            || (repo.commit(&change.commit).is_some()
                && landed_in(repo, change, &change.commit, tip)?.is_some());
        if !is_there {
            let id = ancestor.task;
            let state = if ancestor.landed.is_some() { "is no longer" } else { "has not landed" };
            return waits(
                Obstacle::Parent,
                format!("it builds on task {id}, which {state} there; `kb land {id}` first"),
            );
        }
    }
    // Its change is measured from what it landed before it was reopened, so it needs that too.
    if let Some(earlier) = &one.earlier
        && repo.contains(&one.change.base, &earlier.commit)?
        && !repo.contains(tip, &earlier.commit)?
        && commits_that_name(repo, &earlier.work, &earlier.commit, tip)?.is_empty()
    {
        let reason = format!(
            "what it landed before it was reopened is no longer there; merge or cherry-pick {}, then `kb land {}`",
            earlier.commit, one.task
        );
        return waits(Obstacle::Parent, reason);
    }
    if is_public && let Some(reason) = private_submodule(repo, one)? {
        return waits(Obstacle::Submodule, reason);
    }
    Ok(None)
}

/// The commit by which `tip` has the change: the work itself, or one that kb made for it.
fn landed_in(repo: &Git, change: &Change, work: &str, tip: &str) -> Result<Option<String>> {
    let Change { base, commit } = change;
    if repo.contains(tip, commit)? && !repo.contains(base, commit)? {
        return Ok(Some(commit.clone()));
    }
    for named in &commits_that_name(repo, work, base, tip)? {
        // Anyone can write a trailer, so the files must bear it out.
        let tree = repo.tree_of(named)?;
        for onto in [format!("{named}^"), named.into()] {
            if repo.apply(change, &onto).is_ok_and(|applied| applied.tree == tree) {
                return Ok(Some(named.into()));
            }
        }
    }
    Ok(None)
}

/// Those from `base` to `tip` with a trailer for `work`.
pub fn commits_that_name(repo: &Git, work: &str, base: &str, tip: &str) -> Result<Vec<String>> {
    let format = format!("--format=%H %(trailers:key={WORK_TRAILER},valueonly,separator=%x20)");
    let range = [tip, "--ignore-missing", "--not", base, "--"];
    let log = repo.run(["rev-list", "--no-commit-header", &format].into_iter().chain(range))?;
    let named = log.lines().filter_map(|line| line.split_once(' '));
    Ok(named.filter(|(_, named)| *named == work).map(|(commit, _)| commit.into()).collect())
}

/// Why nobody else could check out the change, if it names a submodule's commit that no remote has.
fn private_submodule(repo: &Git, one: &Submission) -> Result<Option<String>> {
    for (path, difference) in repo.differences(&one.change.base, &one.change.commit)? {
        let Some(link) = difference.new.filter(|entry| entry.is_submodule()) else { continue };
        let submodule = Submodule::all(repo).into_iter().find(|submodule| submodule.path == path);
        let is_public = match submodule.and_then(|submodule| submodule.source(repo)) {
            Some(source) => source.is_on_a_remote(&link.id)?,
            None => !one.left_out.contains(&path.display().to_string()),
        };
        if !is_public {
            return Ok(Some(format!(
                "no remote of the submodule {} has its commit {}; push that from your copy of it, then `kb land {}`",
                text::inert(&path.display().to_string()),
                link.id,
                one.task
            )));
        }
    }
    Ok(None)
}

/// Puts the change on `onto` by its method. `Fate::Merged` has the new tip.
pub fn add(committer: &Committer, one: &Submission, onto: &str) -> Result<Fate> {
    let repo = committer.repo;
    let applied = repo.apply(&one.change, onto)?;
    if !applied.conflicts.is_empty() {
        return Ok(Fate::Conflicts {
            onto: onto.into(),
            files: Conflict::paths_of(&applied.conflicts),
        });
    }
    let tree = applied.tree;
    if tree == repo.tree_of(onto)? {
        return Ok(Fate::Merged(onto.into()));
    }
    Ok(Fate::Merged(match one.method {
        LandMethod::Squash => committer.commit(&tree, &[onto], &committer.message(one)?, None)?,
        LandMethod::Rebase | LandMethod::Pr => committer.own_commits(one, onto, &tree)?,
        LandMethod::Merge => {
            let Change { base, commit } = &one.change;
            let side = if repo.contains(onto, base)? {
                committer.own_commits(one, base, &repo.tree_of(commit)?)?
            } else {
                committer.own_commits(one, onto, &tree)?
            };
            committer.commit(&tree, &[onto, &side], &committer.message(one)?, None)?
        }
    }))
}
