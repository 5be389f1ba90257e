//! Turning a linked worktree, which an earlier release made, into a clone in the same place.
//!
//! No file of the workspace changes. The clone's `.git` is made beside it, and is complete before
//! it takes the place of the link, so this may be killed at any point and done again.

use super::keep::Keep;
use super::{Git, Record, clone, record};
use crate::if_exists;
use anyhow::Result;
use kb_board::TaskId;
use kb_git::command::copy;
use kb_git::submodules::Submodule;
use std::fs;
use std::path::Path;

/// It does nothing to any other workspace.
pub fn convert_old_worktree(path: &Path, task: TaskId) -> Result<()> {
    let Some(mut known) = record(path).read()?.filter(|known| known.is_old_worktree) else {
        return Ok(());
    };
    let repo = Git::repository(&known.repo)?;
    let (link, beside) = (path.join(".git"), path.with_extension("clone"));
    let worktree = Git::workspace(path);
    // If a worker has broken the link, the files are taken as those of a clone that has lost its `.git`.
    let is_linked = link.is_file() && worktree.common_dir().ok() == Some(repo.common_dir()?);
    if is_linked && known.is_ready {
        follow_moved_board(&worktree)?;
        if_exists(fs::remove_dir_all(&beside))?;
        make_clone(&repo, &worktree, &beside, task, &mut known)?;
        record(path).write_synced(&known)?;
        fs::remove_file(&link)?;
    }
    if link.symlink_metadata().is_err() {
        if_exists(fs::rename(beside.join(".git"), &link))?;
    }
    if_exists(fs::remove_dir_all(&beside))?;
    forget(&repo, &link)?;
    record(path).write_synced(&Record { is_old_worktree: false, ..known })
}

/// If the board was copied instead, the repository's record stays that of the original.
fn follow_moved_board(worktree: &Git) -> Result<()> {
    let entry = worktree.git_path(".")?;
    if !entry.join(fs::read_to_string(entry.join("gitdir"))?.trim_end()).exists() {
        worktree.searching().run(["worktree", "repair"])?;
    }
    Ok(())
}

/// The clone gets the worktree's HEAD, what it has staged and stashed, and any merge that is under way.
fn make_clone(
    repo: &Git,
    worktree: &Git,
    place: &Path,
    task: TaskId,
    known: &mut Record,
) -> Result<()> {
    let entry = worktree.git_path(".")?;
    // No worker is running, so a killed one has left this.
    if_exists(fs::remove_file(entry.join("index.lock")))?;
    // The files that it leaves off the disk would pass for deletions.
    if worktree.run(["config", "--bool", "core.sparseCheckout"]).is_ok_and(|value| value == "true")
    {
        worktree.run(["sparse-checkout", "disable"])?;
    }
    embed_submodules(worktree, &entry)?;
    let head = worktree.commit("HEAD").or_else(|| repo.branch_tip(&known.branch));
    let head = head.unwrap_or(known.resumed_at.clone());
    Keep::Salvage.hold(repo, task, &head)?;
    let own = clone::create(repo, place, task, known, &head)?;

    // An index with conflicts has no tree. The files have their markers.
    let has_conflicts = !worktree.run(["ls-files", "--unmerged"]).is_ok_and(|all| all.is_empty());
    let staged = if has_conflicts { repo.tree_of(&head)? } else { worktree.run(["write-tree"])? };
    if staged != repo.tree_of(&head)? {
        let message = format!("What task {task} had staged");
        Keep::Salvage.hold(repo, task, &repo.commit_tree(&staged, &[&head], &message)?)?;
    }
    own.run(["read-tree", &staged])?;
    if let Some(merging) = worktree.commit("MERGE_HEAD") {
        Keep::Salvage.hold(repo, task, &merging)?;
        clone::git_dir(place)?.write("MERGE_HEAD", merging + "\n")?;
    }
    for stash in stashes(repo, &entry, &known.branch) {
        Keep::Salvage.hold(repo, task, &stash)?;
        own.committing()?.run(["stash", "store", "--quiet", "-m", "From the worktree", &stash])?;
    }
    // What is left there is of submodules that are not checked out.
    if entry.join("modules").is_dir() {
        copy(repo, &entry.join("modules"), &place.join(".git/modules"))?;
    }
    crate::linux::sync_file_system(&fs::File::open(place)?)?;
    Ok(())
}

/// What was stashed on the task's branch, oldest first, and what a rebase or a merge has put aside.
fn stashes(repo: &Git, entry: &Path, branch: &str) -> Vec<String> {
    let listing = repo.run(["stash", "list", "--format=%H %gs"]).unwrap_or_default();
    let entries = listing.lines().rev().filter_map(|line| line.split_once(' '));
    let own = entries.filter(|(_, subject)| subject.contains(&format!(" {branch}: ")));
    let put_aside = ["rebase-merge/autostash", "rebase-apply/autostash", "MERGE_AUTOSTASH"]
        .into_iter()
        .filter_map(|name| repo.commit(fs::read_to_string(entry.join(name)).ok()?.trim()));
    own.map(|(commit, _)| commit.to_owned()).chain(put_aside).collect()
}

/// Their repositories are inside `entry`, git's record of the worktree, which is about to go.
fn embed_submodules(checkout: &Git, entry: &Path) -> Result<()> {
    for submodule in Submodule::all(checkout) {
        let dir = checkout.dir.join(&submodule.path);
        let (link, beside) = (dir.join(".git"), dir.join(".git.kb"));
        if let Some(inner) = submodule.open(checkout).filter(|_| link.is_file()) {
            embed_submodules(&inner, entry)?;
            let stored = inner.common_dir()?;
            copy(&inner, &stored, &beside)?;
            Git::at(&dir).output([
                "config",
                "--file=.git.kb/config",
                "--unset",
                "core.worktree",
            ])?;
            fs::remove_file(&link)?;
            if stored.starts_with(entry) {
                fs::remove_dir_all(stored)?;
            }
        }
        if beside.is_dir() {
            fs::rename(beside, link)?;
        }
    }
    Ok(())
}

/// Drops the repository's record of the worktree that had this link. `git worktree prune` would drop the user's too.
fn forget(repo: &Git, link: &Path) -> Result<()> {
    let entries = if_exists(fs::read_dir(repo.common_dir()?.join("worktrees")))?;
    for entry in entries.into_iter().flatten() {
        let entry = entry?.path();
        let known = fs::read_to_string(entry.join("gitdir")).unwrap_or_default();
        if crate::paths::absolute(&entry.join(known.trim_end())).is_ok_and(|known| known == link) {
            fs::remove_dir_all(entry)?;
        }
    }
    Ok(())
}
