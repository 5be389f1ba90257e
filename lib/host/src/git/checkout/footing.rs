//! What a task's change is measured from: a commit of the repository's own history, with the
//! change of each ancestor that has not landed applied to it once.

use super::{AncestorWork, Checkout, OnTarget};
use crate::git::keep::Keep;
use crate::git::target::newest_tip;
use crate::git::{Git, Record};
use anyhow::{Context, Result, ensure};
use kb_board::{Change, Conflict, text};
use kb_git::Merge;

#[derive(Default)]
pub(in crate::git) struct Footing {
    pub start: String,
    pub base: String,
    /// Those between the ancestors, which `base` has markers for, and the latest's entries in an index.
    pub conflicts: Vec<Conflict>,
    pub unmerged: Vec<u8>,
}

/// The work of a task's parents conflicts, and no worker is there to settle that.
#[derive(Debug)]
pub struct ParentsConflict(Vec<String>);

impl std::fmt::Display for ParentsConflict {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let names: Vec<_> = self.0.iter().map(|path| path.escape_debug()).collect();
        let (count, listed) = (names.len(), text::listed(&names, 20));
        write!(
            f,
            "its parents' work has a conflict in {count} file(s): {}",
            text::head(&listed, 600)
        )
    }
}

impl std::error::Error for ParentsConflict {}

impl Footing {
    fn absorb(&mut self, merge: Merge) -> String {
        if !merge.conflicts.is_empty() {
            self.conflicts.extend(merge.conflicts);
            self.unmerged = merge.unmerged;
        }
        merge.commit
    }
}

impl Checkout {
    /// For a goal: where its tasks started, and their work merged onto that.
    pub fn combined_work(&self, repo: &Git) -> Result<Change> {
        self.bundles.iter().try_for_each(|bundle| repo.unbundle(bundle))?;
        let Footing { start, base, conflicts, .. } = self.first_footing(repo)?;
        ensure!(conflicts.is_empty(), ParentsConflict(Conflict::paths_of(&conflicts)));
        Keep::Work.hold(repo, self.task, &base)?;
        Ok(Change::new(&start, &base))
    }

    /// For a task that has not started.
    pub(in crate::git) fn first_footing(&self, repo: &Git) -> Result<Footing> {
        self.footing(
            repo,
            self.base.as_deref().map(|base| self.start_at(repo, Some(base))).transpose()?,
        )
    }

    /// The commit of a branch. The user's own copy of a target that is on a remote may be stale.
    fn start_at(&self, repo: &Git, branch: Option<&str>) -> Result<String> {
        let is_target =
            |target: &&kb_board::Target| branch.is_none_or(|name| name == target.branch);
        let target =
            self.target.as_ref().filter(|target| target.remote.is_some()).filter(is_target);
        Ok(target
            .and_then(|target| newest_tip(repo, target))
            .map_or_else(|| repo.base(branch), Ok)?)
    }

    /// With no `start`, it starts where its parents did.
    pub(super) fn footing(&self, repo: &Git, mut start: Option<String>) -> Result<Footing> {
        let mut footing = Footing::default();
        let mut unlanded = Vec::new();
        for ancestor in &self.ancestors {
            if !self.is_in_this_repository(repo, ancestor)? {
                continue;
            }
            let has =
                |commit: &str| start.as_ref().map_or(Ok(false), |own| repo.contains(own, commit));
            let theirs = match &ancestor.landed {
                Some(landed) if has(&landed.commit)? => continue,
                Some(landed) => tip_with(repo, landed)?,
                None => None,
            };
            let theirs = theirs.unwrap_or_else(|| {
                unlanded.push(ancestor);
                ancestor.start.clone()
            });
            start = Some(match start {
                Some(ours) if ours != theirs => {
                    let merge =
                        repo.merge(&ours, &theirs, "Merge where the task's parents started");
                    footing.absorb(merge.with_context(|| self.lacks(ancestor))?)
                }
                _ => theirs,
            });
        }
        footing.start = start.map_or_else(|| self.start_at(repo, self.queued_on.as_deref()), Ok)?;
        footing.base = footing.start.clone();
        for ancestor in unlanded {
            self.add(repo, &mut footing, ancestor).with_context(|| self.lacks(ancestor))?;
        }
        ensure!(
            repo.commit(&footing.base).is_some(),
            self.ancestors.last().map(|last| self.lacks(last)).unwrap_or("its base is gone".into())
        );
        // A later ancestor may have settled what conflicts between earlier ones.
        footing.conflicts =
            repo.open_conflicts(&footing.conflicts, &footing.base, &footing.base, |_| Vec::new())?;
        Ok(footing)
    }

    fn add(&self, repo: &Git, footing: &mut Footing, ancestor: &AncestorWork) -> Result<()> {
        let change = &ancestor.change;
        if footing.base == change.base {
            footing.base.clone_from(&change.commit);
        } else if !repo.contains(&footing.start, &change.commit)? {
            let message = format!("Merge {} into {}", ancestor.branch, self.branch);
            let merge = repo.carry(change, &footing.base, &message)?;
            footing.base = footing.absorb(merge);
        }
        Ok(())
    }

    fn lacks(&self, ancestor: &AncestorWork) -> String {
        format!(
            "the work of parent task {} is not in {}; fetch its branch {} there, or `kb unlink` that parent",
            ancestor.task,
            self.repo.display(),
            ancestor.branch
        )
    }

    fn is_in_this_repository(&self, repo: &Git, ancestor: &AncestorWork) -> Result<bool> {
        if ancestor.repo == self.repo {
            return Ok(true);
        }
        Ok(match Git::repository(&ancestor.repo) {
            Ok(its) => its.common_dir()? == repo.common_dir()?,
            // It may have been a worktree of this repository.
            Err(_) => repo.commit(&ancestor.change.commit).is_some(),
        })
    }

    /// For a task that has started: what its change is now measured from, and the `start` that it is to have.
    pub(super) fn own_ground(&self, repo: &Git, known: &Record) -> Result<(String, String)> {
        let (mut base, mut start) = (known.base.clone(), known.start.clone());
        // What it has landed is no longer its change, if the target has that.
        if let Some(earlier) = &self.earlier
            && let Some(work) = repo.commit(&earlier.work)
            && !repo.contains(&base, &work)?
            && let Some(tip) = newest_tip(repo, &earlier.target)
            && (repo.contains(&tip, &earlier.commit)?
                || repo.has_taken_in(&tip, &Change::new(&base, &work))?)
        {
            (base, start) = (work, tip);
        }
        if let Some(setback) = &self.setback {
            let tip = tip_with(repo, setback)?.with_context(|| {
                let OnTarget { commit, target } = setback;
                format!(
                    "the commit {commit} of {target} is not in {}; fetch it there",
                    self.repo.display()
                )
            })?;
            if !repo.contains(&start, &setback.commit)? || !repo.contains(&tip, &start)? {
                start = tip;
            }
        }
        Ok((base, start))
    }
}

/// The target's tip, or the wanted commit if the tip lacks that.
fn tip_with(repo: &Git, wanted: &OnTarget) -> Result<Option<String>> {
    Ok(match newest_tip(repo, &wanted.target) {
        Some(tip) if repo.contains(&tip, &wanted.commit)? => Some(tip),
        _ => repo.commit(&wanted.commit),
    })
}
