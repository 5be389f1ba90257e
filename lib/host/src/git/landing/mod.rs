//! The git work of a landing run: merging a batch, and moving the target to it.
//!
//! Either may be killed at any point. Each commit that kb lands names the work
//! that it came from, so a later run sees what is on the target already.

mod advance;
mod commits;
mod follow;
mod hooks;
mod merge;
mod publishing;
mod pull_request;
mod rebased;
mod submission;

pub use hooks::HookCheckout;
pub use publishing::{harmless, harmless_message};
pub use rebased::after_rebase;
pub use submission::Submission;

use super::keep::Keep;
use super::{Git, target};
use crate::{JsonFile, private_dir};
use anyhow::{Result, bail, ensure};
use commits::Committer;
use kb_board::{Advance, Batch, Change, Fate, Hindrance, Landed, Merged, Obstacle, Target, text};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// A part of a landing run's plan.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Landing {
    pub batch: Batch,
    /// One for each task of the batch.
    pub submissions: Vec<Submission>,
    /// The commits of those that the repository may lack.
    pub bundles: Vec<PathBuf>,
    /// Where the queue notes what it is doing.
    pub folder: PathBuf,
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

/// What landing `batch` on the target would come to, short of the check. It changes no ref.
pub fn foresee(repo: &Git, target: &Target, batch: &[Submission]) -> Result<Merged> {
    let tip = target::current_tip(repo, target)?;
    Ok(merge::merge_all(&Committer::unsigned(repo)?, &tip, batch, target.remote.is_some()))
}

/// Whether the branch has been wound back, or rewritten, since the work landed.
pub fn has_dropped(repo: &Git, landed: &Landed) -> Result<bool> {
    Ok(!repo.contains(&target::current_tip(repo, &landed.target)?, &landed.commit)?)
}

impl Landing {
    /// Merges the batch. The flag is set if the result has passed its check already.
    pub fn merge(&self, checkout_of: HookCheckout) -> Result<(Merged, bool)> {
        let Batch { repo, target, baseline, .. } = &self.batch;
        let repo = Git::repository(repo)?;
        let common_dir = repo.common_dir()?;
        private_dir(&self.folder)?;
        advance::recover(&repo, &common_dir, &self.intent())?;

        let watch = target::watch(&common_dir, target);
        let tip = match self.tip(&repo) {
            Ok(tip) => tip,
            Err(error) => {
                let waits = Fate::Waits(Hindrance { watch, ..error.downcast()? });
                let fates = self.submissions.iter().map(|one| (one.task, waits.clone())).collect();
                return Ok((Merged { fates, ..Merged::default() }, false));
            }
        };
        if baseline.is_some() {
            return Ok((Merged { tip, watch, ..Merged::default() }, false));
        }
        for bundle in &self.bundles {
            // The task whose commits are then missing says so.
            _ = repo.unbundle(bundle).inspect_err(|why| eprintln!("kb: {why:#}"));
        }
        let is_same = |passed: &Passed| {
            passed.inputs == self.inputs(&tip) && repo.commit(&passed.merged.candidate).is_some()
        };
        if let Some(passed) = self.passed().read()?.filter(is_same) {
            return Ok((Merged { watch, ..passed.merged }, true));
        }

        let mut merged = Merged { watch, ..self.merge_onto(&repo, &tip, checkout_of)? };
        // One ref for each queue holds it until the target does.
        let holder =
            format!("refs/kb/candidate/{}", text::digest(&(&self.folder, self.batch.queue())));
        repo.note_held(&target::local_ref(target));
        repo.keep(&holder, &merged.candidate)?;
        for fate in merged.fates.values_mut() {
            if let Fate::Waits(hindrance) = fate {
                hindrance.watch = merged.watch.clone();
            }
        }
        Ok((merged, false))
    }

    fn merge_onto(&self, repo: &Git, tip: &str, checkout_of: HookCheckout) -> Result<Merged> {
        let (mut committer, remote) = (Committer::as_user(repo)?, &self.batch.target.remote);
        committer.hook = hooks::Hook::find(repo, "commit-msg", tip, checkout_of)?;
        let mut merged = merge::merge_all(&committer, tip, &self.submissions, remote.is_some());
        if let [one] = &self.submissions[..]
            && self.batch.is_pull_request()
            && merged.has_candidate()
        {
            let (fork, fate) = pull_request::prepare(&committer, &self.batch.target, tip, one)
                .unwrap_or_else(|error| (tip.into(), Fate::Waits(target::hindrance_of(error))));
            if let Fate::Merged(commit) = &fate {
                merged.candidate.clone_from(commit);
            }
            merged.tip = fork;
            merged.fates.insert(one.task, fate);
        }
        Ok(merged)
    }

    /// Moves the target to the candidate, which has passed its check.
    pub fn land(&self, merged: &Merged, checkout_of: HookCheckout) -> Result<Advance> {
        if self.batch.check.is_some() {
            self.passed()
                .write(&Passed { inputs: self.inputs(&merged.tip), merged: merged.clone() })?;
        }
        Ok(self.advance(merged, checkout_of).unwrap_or_else(|error| {
            let hindrance = target::hindrance_of(error);
            let tasks = self.tasks_behind(&hindrance, merged);
            Advance::Hindered(hindrance, tasks)
        }))
    }

    /// Nothing else in kb moves a target or pushes.
    fn advance(&self, merged: &Merged, checkout_of: HookCheckout) -> Result<Advance> {
        let repo = Git::repository(&self.batch.repo)?;
        if let Some(refusal) = self.refuse_anything_unapproved(&repo, merged)? {
            return Ok(refusal);
        }
        let Target { branch, remote } = &self.batch.target;
        match remote {
            Some(_) if self.batch.is_pull_request() => {
                let (one, commit) = (&self.submissions[0], &merged.candidate);
                let change = Change::new(&merged.tip, commit);
                let push = pull_request::push_of(&repo, &self.batch.target, one, change);
                let old = repo.remote_tip(&push.remote, &push.branch)?;
                Keep::Pushed.hold(&repo, one.task, commit)?;
                if old.as_ref() != Some(commit) {
                    hooks::push(
                        &repo,
                        checkout_of,
                        &push.remote,
                        &push.branch,
                        commit,
                        old.as_deref(),
                    )?;
                }
                Ok(Advance::Pushed(push.into()))
            }
            Some(remote) => advance::on_remote(&repo, checkout_of, remote, branch, merged),
            None => advance::here(&repo, branch, merged, &self.intent()),
        }
    }

    /// The candidate may differ from the tip only by the approved changes, however it was made.
    fn refuse_anything_unapproved(&self, repo: &Git, merged: &Merged) -> Result<Option<Advance>> {
        let mut from = &merged.tip;
        for one in &self.submissions {
            let Some(Fate::Merged(to)) = merged.fates.get(&one.task) else { continue };
            let departures = repo.departures(&one.change, from, to)?;
            let names: Vec<_> = departures.iter().map(|path| format!("{path:?}")).collect();
            if !names.is_empty() {
                let reason = format!(
                    "what would land is not what was approved, in {}; reject the task, and have the target merged into it",
                    text::listed(&names, 10)
                );
                let hindrance = Hindrance::new(Obstacle::Trouble, reason);
                return Ok(Some(Advance::Hindered(hindrance, vec![one.task])));
            }
            from = to;
        }
        ensure!(
            *from == merged.candidate,
            "what would land has more than its tasks; nothing has moved"
        );
        Ok(None)
    }

    /// Those that change a file which is in the way; if there is none such, all.
    fn tasks_behind(&self, hindrance: &Hindrance, merged: &Merged) -> Vec<kb_board::TaskId> {
        let in_the_way =
            |file: &String| hindrance.watch.files.iter().any(|path| path.ends_with(file));
        let mut batch: Vec<_> = self.submissions.iter().collect();
        batch.retain(|one| matches!(merged.fates.get(&one.task), Some(Fate::Merged(_))));
        if batch.iter().any(|one| one.files.iter().any(in_the_way)) {
            batch.retain(|one| one.files.iter().any(in_the_way));
        }
        batch.iter().map(|one| one.task).collect()
    }

    fn tip(&self, repo: &Git) -> Result<String> {
        if let Some(name) = &self.batch.missing_profile {
            let reason = format!(
                "config.toml has no [profile.{name}], which says how it is checked and landed; \
                 put that back, or give the task another with `kb edit --assignee`"
            );
            bail!(Hindrance::new(Obstacle::NoProfile, reason));
        }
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
        text::digest(&(tip, &self.submissions, &self.batch.settings))
    }

    fn passed(&self) -> JsonFile<Passed> {
        JsonFile::at(self.folder.join(format!("passed-{}.json", text::digest(&self.batch.queue()))))
    }

    fn intent(&self) -> JsonFile<advance::Intent> {
        JsonFile::at(self.folder.join(format!("moving-{}.json", text::digest(&self.batch.queue()))))
    }
}
