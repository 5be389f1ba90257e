//! Moving the target from the tip that was built on, and from no other.

use super::follow::Follower;
use super::hooks::{HookCheckout, push};
use crate::JsonFile;
use crate::git::{Git, rebases};
use anyhow::Result;
use kb_board::{Advance, Hindrance, Merged, Obstacle, Watch};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

/// A move that has begun. It is on disk until the checkouts have followed.
#[derive(Serialize, Deserialize)]
pub struct Intent {
    branch: String,
    from: String,
    to: String,
    checkouts: Vec<PathBuf>,
}

pub fn on_remote(
    repo: &Git,
    checkout_of: HookCheckout,
    remote: &str,
    branch: &str,
    merged: &Merged,
) -> Result<Advance> {
    // A push alone would also succeed on a branch that has been wound back.
    if repo.remote_tip(remote, branch)?.as_ref() != Some(&merged.tip) {
        return Ok(Advance::Overtaken);
    }
    let Err(refusal) =
        push(repo, checkout_of, remote, branch, &merged.candidate, Some(&merged.tip))
    else {
        return Ok(Advance::Done);
    };
    match repo.remote_tip(remote, branch) {
        Ok(Some(tip)) if tip == merged.candidate => Ok(Advance::Done),
        Ok(tip) if tip.as_ref() != Some(&merged.tip) => Ok(Advance::Overtaken),
        _ => Err(refusal),
    }
}

/// The branch moves only if every checkout of it can follow.
pub fn here(repo: &Git, branch: &str, merged: &Merged, file: &JsonFile<Intent>) -> Result<Advance> {
    let Merged { tip: from, candidate: to, .. } = merged;
    let common_dir = repo.common_dir()?;
    // This may be the second try at a move that was cut off.
    recover(repo, &common_dir, file)?;
    if repo.branch_tip(branch).as_ref() == Some(to) {
        return Ok(Advance::Done);
    }
    let lock = Git::lock_at(&common_dir)?;
    refuse_rebase(&common_dir, branch)?;
    let mut checkouts = repo.checkouts_of(branch)?;
    if checkouts.contains(&common_dir) {
        let reason = format!(
            "{branch} is checked out, and git does not say where; name that checkout as the task's REPO"
        );
        return Err(Hindrance::new(Obstacle::Checkout, reason).into());
    }
    checkouts.retain(|checkout| checkout.join(".git").exists());
    let intent = Intent { branch: branch.into(), from: from.clone(), to: to.clone(), checkouts };
    file.write_synced(&intent)?;

    let result = move_branch(repo, &intent);
    if result.is_ok() {
        file.remove()?;
    } else if repo.branch_tip(branch).as_ref() != Some(to) {
        // A git that was killed has left its locks. An error with the branch moved is left for the next run.
        drop(lock);
        recover(repo, &common_dir, file)?;
    }
    match result {
        Ok(()) => Ok(Advance::Done),
        Err(error) => match repo.branch_tip(branch) {
            Some(tip) if tip == *from || tip == *to => Err(error),
            _ => Ok(Advance::Overtaken),
        },
    }
}

fn move_branch(repo: &Git, intent: &Intent) -> Result<()> {
    let Intent { branch, from, to, checkouts } = intent;
    let mut followers = Vec::new();
    for checkout in checkouts {
        let follower = Follower::begin(checkout, branch, from, to)?;
        follower.refuse_any_loss()?;
        followers.push(follower);
    }
    crate::git::moving::move_branch(repo, branch, Some(from), to, "kb: landing")?;
    followers.into_iter().try_for_each(Follower::follow)
}

fn refuse_rebase(common_dir: &Path, branch: &str) -> Result<()> {
    let Some(file) = rebases::under_way(common_dir)?.remove(branch) else { return Ok(()) };
    let files = vec![file];
    Err(Hindrance {
        obstacle: Obstacle::Checkout,
        reason: format!("{branch} is being rebased; finish or abort that"),
        watch: Watch { stamp: crate::files::stamp(&files), files },
    }
    .into())
}

/// Finishes or undoes a move that was cut off. No process of that try is left.
pub fn recover(repo: &Git, common_dir: &Path, file: &JsonFile<Intent>) -> Result<()> {
    let Some(Intent { branch, from, to, checkouts }) = file.read()? else { return Ok(()) };
    let _lock = Git::lock_at(common_dir)?;
    crate::git::moving::clear_last_move(repo)?;
    repo.sync_ref(&format!("refs/heads/{branch}"))?;
    let has_moved = repo.branch_tip(&branch).as_ref() == Some(&to);
    let still_on_branch = repo.checkouts_of(&branch)?;
    for checkout in checkouts.iter().filter(|checkout| checkout.join(".git").exists()) {
        Follower::unlock(checkout, &to)?;
        if has_moved && still_on_branch.contains(checkout) {
            Follower::begin(checkout, &branch, &from, &to)?.follow()?;
        }
    }
    Ok(file.remove()?)
}
