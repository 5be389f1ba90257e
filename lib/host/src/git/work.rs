//! Describing a commit as a task's work.

use super::keep::Keep;
use super::{Branch, Git};
use anyhow::{Result, bail};
use kb_board::{Accepted, Task, TaskId, Work};

/// The refs by which `commit` may have taken in other people's work: the branch
/// that the task was built on, and the remote's copy of that.
pub fn upstream_refs(repo: &Git, upstream: Option<&str>, own_branch: &str) -> Vec<String> {
    let Some(upstream) = upstream else { return Vec::new() };
    let full_name = |name: String| {
        repo.run([
            "rev-parse",
            "--verify",
            "--quiet",
            "--symbolic-full-name",
            "--end-of-options",
            &name,
        ])
        .ok()
    };
    let names = [upstream.to_owned(), format!("{upstream}@{{upstream}}")];
    let is_other =
        |name: &String| name.starts_with("refs/") && *name != format!("refs/heads/{own_branch}");
    names.into_iter().filter_map(full_name).filter(is_other).collect()
}

/// `base`, with what `commit` has of `upstream`. The change from there is the task's own.
pub fn own_base(repo: &Git, base: &str, commit: &str, upstream: &[String]) -> Result<String> {
    let mut base = base.to_owned();
    for tip in upstream {
        if let Ok(shared) = repo.run(["merge-base", commit, tip]) {
            base = repo.merge(&base, &shared, "Merge what the task took from upstream")?.commit;
        }
    }
    Ok(base)
}

/// The tip of the task's branch, if a person has moved that since the work was recorded.
pub fn added_tip(repo: &Git, task: TaskId, work: &Work) -> Option<String> {
    let is_new = |tip: &String| *tip != work.commit && Some(tip) != work.branch_commit.as_ref();
    Branch { repo, task, name: &work.branch }.persons_tip().filter(is_new)
}

/// The task's work with what a person has since put on its branch, if they have put anything there.
pub fn with_added_commits(repo: &Git, task: &Task, work: &Work) -> Result<Option<Work>> {
    let Some(tip) = added_tip(repo, task.id, work) else { return Ok(None) };
    let mut commit = tip.clone();
    if !work.is_on_branch() && repo.tree_of(&tip)? != repo.tree_of(&work.commit)? {
        let merge =
            repo.merge(&tip, &work.commit, &format!("Merge the rest of task {}", task.id))?;
        if !merge.conflicts.is_empty() {
            bail!(kb_board::invalid!(
                "the commits on {} conflict with the task's work; merge {} into that branch, or reject the task",
                work.branch,
                work.commit
            ));
        }
        commit = merge.commit;
    }
    let built_on = [task.base.as_deref().or(task.queued_on.as_deref()), task.target()];
    let upstream = built_on.map(|branch| upstream_refs(repo, branch, &work.branch)).concat();
    let base = own_base(repo, &work.base, &commit, &upstream)?;
    Keep::Work.hold(repo, task.id, &base)?;
    Keep::Work.hold(repo, task.id, &commit)?;
    Ok(Some(Work {
        files: repo.changed_files(&base, &commit)?,
        diffstat: repo.short_stat(&base, &commit)?,
        verified: false,
        uncommitted: commit != tip,
        branch_commit: Some(tip),
        base,
        commit,
        ..work.clone()
    }))
}

/// A commit with the accepted change on the work's present base, conflict markers and all.
/// From there to the work is what has changed since it was accepted.
pub fn accepted_on_base(repo: &Git, accepted: &Accepted, work: &Work) -> Result<String> {
    Ok(repo.merge(&accepted.commit, &work.base, "What was accepted, on its new base")?.commit)
}
