//! Moving a branch in the user's repository. Each move is on disk when it returns.

use super::{Git, locks};
use crate::{JsonFile, if_exists};
use anyhow::Result;
use kb_git::command::checked;
use serde::{Deserialize, Serialize};
use std::fs;
use std::process::Output;

/// In the repository's git directory, while kb moves a branch.
const MOVING: &str = "kb-moving";

#[derive(Serialize, Deserialize)]
struct Move {
    branch: String,
    to: String,
}

/// Moves a branch from `from`, or makes it. The caller holds [`Git::lock`].
pub(super) fn move_branch(
    repo: &Git,
    branch: &str,
    from: Option<&str>,
    to: &str,
    why: &str,
) -> Result<()> {
    let mut output = try_move(repo, branch, from, to, why)?;
    if output.status.code().is_none() && repo.branch_tip(branch).as_deref() != Some(to) {
        // Git was killed, and its lock is gone by now.
        output = try_move(repo, branch, from, to, why)?;
    }
    if repo.branch_tip(branch).as_deref() != Some(to) {
        checked(output)?;
    }
    repo.sync_ref(&format!("refs/heads/{branch}"))
}

fn try_move(repo: &Git, branch: &str, from: Option<&str>, to: &str, why: &str) -> Result<Output> {
    clear_last_move(repo)?;
    let top = repo.common_dir()?;
    let folder = top.join(MOVING);
    fs::create_dir(&folder)?;
    JsonFile::at(folder.join("move.json"))
        .write_synced(&Move { branch: branch.into(), to: to.into() })?;
    // Git also locks a HEAD that is on the branch, and nothing would tell that lock from the
    // user's. So it runs in a git directory of its own, whose HEAD is elsewhere.
    fs::write(folder.join("commondir"), "..\n")?;
    fs::write(folder.join("HEAD"), "ref: refs/kb/none\n")?;
    let name = format!("refs/heads/{branch}");
    let update = ["update-ref", "--no-deref", "--create-reflog", "-m", why, &name, to];
    let mut command = repo.with_variables([("GIT_DIR", &folder)]).command(update);
    let output = command.arg(from.unwrap_or_default()).output()?;
    if output.status.code().is_some() {
        fs::remove_dir_all(folder)?;
    } else {
        clear_last_move(repo)?;
    }
    Ok(output)
}

/// Removes what a move has left if its git was killed. The caller holds [`Git::lock`].
pub(super) fn clear_last_move(repo: &Git) -> Result<()> {
    let top = repo.common_dir()?;
    let folder = top.join(MOVING);
    let file = JsonFile::at(folder.join("move.json"));
    if let Some(Move { branch, to }) = file.read()? {
        let lock = top.join(format!("refs/heads/{branch}.lock"));
        // Git makes the lock first, and then writes the commit into it.
        if lock.metadata().is_ok_and(|found| found.len() == 0) {
            locks::remove_if_taken_at([lock.clone()], file.path().metadata()?.modified()?)?;
        }
        locks::remove_if_marked(&lock, &to)?;
    }
    Ok(if_exists(fs::remove_dir_all(folder)).map(drop)?)
}
