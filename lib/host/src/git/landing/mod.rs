//! The git work of a landing run: merging a batch, and moving the target to it.
//!
//! Either may be killed at any point. Each commit that kb lands names the work
//! that it came from, so a later run sees what is on the target already.

mod advance;
mod change;
mod commits;
mod follow;
mod merge;
mod pull_request;

pub use change::Change;

use super::disposable::Disposable;
use super::{Git, target};
use crate::{JsonFile, private_dir};
use anyhow::Result;
use commits::Committer;
use kb_board::{Advance, Batch, Fate, Hindrance, Merged, Obstacle, Target, text};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

/// A part of a landing run's plan.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Landing {
    pub batch: Batch,
    /// One for each task of the batch.
    pub changes: Vec<Change>,
    /// The commits of those that were made on other hosts.
    pub bundles: Vec<PathBuf>,
    /// Where the check runs.
    pub workspace: PathBuf,
    pub copy: Vec<PathBuf>,
    pub is_sandboxed: bool,
    /// Where another host has moved its own copy of the target.
    pub moved_elsewhere: Option<String>,
}

/// A merge that has passed its check. It is not checked again while it waits for a remote or a checkout.
#[derive(Serialize, Deserialize)]
struct Passed {
    /// A digest of all that it was made from.
    inputs: String,
    merged: Merged,
}

/// What landing `changes` on the target would come to, short of the check. It changes no ref.
pub fn foresee(repo: &Git, target: &Target, changes: &[Change]) -> Result<Merged> {
    merge::merge_all(
        &Committer::unsigned(repo)?,
        &crate::git::target::current_tip(repo, target)?,
        changes,
    )
}

impl Landing {
    /// Merges the batch, and gives the workspace its files. The flag is set if that has passed already.
    pub fn merge(&self) -> Result<(Merged, bool)> {
        let Batch { repo, target, baseline, .. } = &self.batch;
        let repo = Git::repository(repo)?;
        let common_dir = repo.common_dir()?;
        private_dir(self.folder())?;
        advance::recover(&repo, &common_dir, &self.intent())?;

        let watch = target::watch(&common_dir, target);
        let tip = match self.tip(&repo) {
            Ok(tip) => tip,
            Err(error) => {
                let waits = Fate::Waits(Hindrance { watch, ..error.downcast()? });
                let fates =
                    self.changes.iter().map(|change| (change.task, waits.clone())).collect();
                return Ok((Merged { fates, ..Merged::default() }, false));
            }
        };
        let workspace = Disposable {
            repo: &repo,
            path: &self.workspace,
            branch: &self.batch.target.branch,
            copy: &self.copy,
            is_sandboxed: self.is_sandboxed,
        };
        if self.batch.is_second_look {
            crate::setup_mark::remove(&self.workspace)?;
        }
        if let Some(commit) = baseline {
            workspace.show(commit)?;
            return Ok((Merged { tip, watch, ..Merged::default() }, false));
        }
        let is_same = |passed: &Passed| {
            passed.inputs == self.inputs(&tip) && repo.commit(&passed.merged.candidate).is_some()
        };
        if let Some(passed) = self.passed().read()?.filter(is_same) {
            return Ok((Merged { watch, ..passed.merged }, true));
        }

        for bundle in &self.bundles {
            // The task whose commits are then missing says so.
            _ = repo.unbundle(bundle).inspect_err(|why| eprintln!("kb: {why:#}"));
        }
        let mut merged =
            Merged { watch, ..merge::merge_all(&Committer::as_user(&repo)?, &tip, &self.changes)? };
        for fate in merged.fates.values_mut() {
            if let Fate::Waits(hindrance) = fate {
                hindrance.watch = merged.watch.clone();
            }
        }
        if merged.has_candidate() && self.batch.check.is_some() {
            workspace.show(&merged.candidate)?;
        }
        Ok((merged, false))
    }

    /// Moves the target to the candidate, which has passed its check.
    pub fn land(&self, merged: &Merged) -> Result<Advance> {
        let repo = Git::at(&self.batch.repo);
        if self.batch.check.is_some() {
            self.passed()
                .write(&Passed { inputs: self.inputs(&merged.tip), merged: merged.clone() })?;
        }
        let Target { branch, remote } = &self.batch.target;
        let result = match remote {
            Some(remote) if self.batch.is_pull_request() => {
                pull_request::propose(&repo, remote, branch, &self.changes[0])
                    .map(Advance::Proposed)
            }
            Some(remote) => advance::on_remote(&repo, remote, branch, merged),
            None => advance::here(&repo, branch, merged, &self.intent()),
        };
        Ok(result.unwrap_or_else(|error| {
            let hindrance = target::hindrance_of(error);
            let tasks = self.tasks_behind(&hindrance, merged);
            Advance::Hindered(hindrance, tasks)
        }))
    }

    /// Those that change a file which is in the way; if there is none such, all.
    fn tasks_behind(&self, hindrance: &Hindrance, merged: &Merged) -> Vec<kb_board::TaskId> {
        let in_the_way =
            |file: &String| hindrance.watch.files.iter().any(|path| path.ends_with(file));
        let mut changes: Vec<_> = self.changes.iter().collect();
        changes.retain(|change| matches!(merged.fates.get(&change.task), Some(Fate::Merged(_))));
        if changes.iter().any(|change| change.files.iter().any(in_the_way)) {
            changes.retain(|change| change.files.iter().any(in_the_way));
        }
        changes.iter().map(|change| change.task).collect()
    }

    fn tip(&self, repo: &Git) -> Result<String> {
        let target = &self.batch.target;
        let tip = crate::git::target::current_tip(repo, target)?;
        match &self.moved_elsewhere {
            Some(commit) if repo.commit(commit).is_none() => {
                let reason = format!(
                    "another host has moved its own {target} to {}, which this host's copy lacks; \
                     set land_remote, so that all hosts land on one branch",
                    text::head(commit, 12)
                );
                Err(Hindrance::new(Obstacle::Trouble, reason).into())
            }
            _ => Ok(tip),
        }
    }

    fn inputs(&self, tip: &str) -> String {
        text::digest(&(tip, &self.changes, &self.batch.settings))
    }

    fn folder(&self) -> &Path {
        self.workspace.parent().unwrap_or(&self.workspace)
    }

    fn passed(&self) -> JsonFile<Passed> {
        JsonFile::at(self.workspace.with_extension("passed"))
    }

    /// One for each queue, whatever workspace its runs use.
    fn intent(&self) -> JsonFile<advance::Intent> {
        JsonFile::at(
            self.folder().join(format!("moving-{}.json", text::digest(&self.batch.queue()))),
        )
    }
}
