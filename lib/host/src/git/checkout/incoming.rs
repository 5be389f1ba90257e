//! The commits that a workspace must have besides its own.

use super::{Checkout, OnTarget, ParentWork};
use crate::git::Git;
use anyhow::{Context, Result};

pub struct Incoming {
    /// The branch that it is known by.
    pub name: String,
    pub commit: String,
    pub source: Source,
}

#[derive(PartialEq)]
pub enum Source {
    /// Their commits are part of the task's change. All the others are part of its base.
    Person,
    Parent,
    /// The tip of the branch that a parent has landed on, as it is.
    LandedParent(String),
    /// The branch that the task itself is to land on.
    Target,
}

impl Checkout {
    /// Those that have not landed come first. `has` says whether the workspace has a commit.
    pub(super) fn parents_work(
        &self,
        repo: &Git,
        has: &dyn Fn(&str) -> bool,
    ) -> Result<Vec<Incoming>> {
        let mut all = Vec::new();
        for parent in &self.parents {
            let commit = repo.commit(&parent.commit);
            if !self.is_in_this_repository(repo, parent, commit.is_some())? {
                continue;
            }
            if let Some(landed) = &parent.landed {
                if has(&landed.commit) || landed.stands_for.as_deref().is_some_and(has) {
                    continue;
                }
                if let Some((tip, commit)) = tip_with(repo, landed)? {
                    all.push(Incoming {
                        name: landed.target.to_string(),
                        commit,
                        source: Source::LandedParent(tip),
                    });
                    continue;
                }
            }
            let commit = commit.with_context(|| {
                format!(
                    "the work of parent task {} is not in {}; \
                     fetch its branch {} there, or `kb unlink` that parent",
                    parent.task,
                    self.repo.display(),
                    parent.branch
                )
            })?;
            all.push(Incoming { name: parent.branch.clone(), commit, source: Source::Parent });
        }
        all.sort_by_key(|one| one.source != Source::Parent);
        Ok(all)
    }

    fn is_in_this_repository(
        &self,
        repo: &Git,
        parent: &ParentWork,
        has_its_commit: bool,
    ) -> Result<bool> {
        if parent.repo == self.repo {
            return Ok(true);
        }
        Ok(match Git::repository(&parent.repo) {
            Ok(its) => its.common_dir()? == repo.common_dir()?,
            // It may have been a worktree of this repository.
            Err(_) => has_its_commit,
        })
    }

    pub(super) fn own_target(
        &self,
        repo: &Git,
        has: &dyn Fn(&str) -> bool,
    ) -> Result<Option<Incoming>> {
        let Some(wanted) = self.target.as_ref().filter(|wanted| !has(&wanted.commit)) else {
            return Ok(None);
        };
        let (_, commit) = tip_with(repo, wanted)?.with_context(|| {
            format!(
                "the commit {} of {} is not in {}; fetch it there",
                wanted.commit,
                wanted.target,
                self.repo.display()
            )
        })?;
        Ok(Some(Incoming { name: wanted.target.to_string(), commit, source: Source::Target }))
    }
}

/// The target's tip, or the wanted commit if the tip lacks that. Then the same files as a
/// commit to merge, whose history says what was squashed into them.
fn tip_with(repo: &Git, wanted: &OnTarget) -> Result<Option<(String, String)>> {
    let newest = crate::git::target::current_tip(repo, &wanted.target)
        .ok()
        .or_else(|| crate::git::target::known_tip(repo, &wanted.target));
    let tip = match newest {
        Some(tip) if repo.contains(&tip, &wanted.commit)? => Some(tip),
        _ => repo.commit(&wanted.commit),
    };
    let Some(tip) = tip else { return Ok(None) };
    let to_merge = match wanted.stands_for.as_ref().and_then(|commit| repo.commit(commit)) {
        Some(squashed) if !repo.contains(&tip, &squashed)? => {
            let message = format!("{}, which takes the place of {squashed}", wanted.target);
            repo.commit_tree(&repo.tree_of(&tip)?, &[&tip, &squashed], &message)?
        }
        _ => tip.clone(),
    };
    Ok(Some((tip, to_merge)))
}
