//! Describing a commit as a task's work.

use super::keep::Keep;
use super::{Branch, Git};
use anyhow::{Result, bail};
use kb_board::{Task, TaskId, Work};
use kb_git::{Edit, Edits};
use std::collections::BTreeSet;
use std::path::Path;

/// The repository's refs from which a task may take other people's work: the named branches,
/// and the remotes' copies of those.
pub fn upstream_refs(repo: &Git, branches: &[Option<String>], own_branch: &str) -> Vec<String> {
    let full_name = |name: String| {
        let ask = ["rev-parse", "--verify", "--quiet", "--symbolic-full-name", "--end-of-options"];
        repo.run(ask.into_iter().chain([&*name])).ok()
    };
    let branches = BTreeSet::from_iter(branches.iter().flatten());
    let names =
        branches.into_iter().flat_map(|name| [name.clone(), format!("{name}@{{upstream}}")]);
    let is_other =
        |name: &String| name.starts_with("refs/") && *name != format!("refs/heads/{own_branch}");
    Vec::from_iter(BTreeSet::from_iter(names.filter_map(full_name).filter(is_other)))
}

/// A task's `start` and `base`, with what `commit` has merged of `upstream`. They move only
/// forward, and only to what the repository itself has there.
pub fn moved_on(
    repo: &Git,
    start: &str,
    base: &str,
    commit: &str,
    upstream: &[String],
) -> Result<(String, String)> {
    const MESSAGE: &str = "Merge what the task took from upstream";
    let (mut start, mut base) = (start.to_owned(), base.to_owned());
    for shared in upstream.iter().filter_map(|tip| repo.merge_base(commit, tip)) {
        let new_base = repo.merge(&base, &shared, MESSAGE)?;
        if new_base.commit == base || !new_base.conflicts.is_empty() {
            continue;
        }
        let new_start = repo.merge(&start, &shared, MESSAGE)?;
        if new_start.conflicts.is_empty() {
            (start, base) = (new_start.commit, new_base.commit);
        }
    }
    Ok((start, base))
}

/// The tip of the task's branch, if a person has moved that since the work was recorded.
pub fn added_tip(repo: &Git, task: TaskId, work: &Work) -> Option<String> {
    let is_new = |tip: &String| *tip != work.commit && Some(tip) != work.branch_commit.as_ref();
    Branch { repo, task, name: &work.branch }.persons_tip().filter(is_new)
}

/// Whether a task that lands has lost its branch to another task. It then takes nothing more from it.
pub fn has_lost_branch(repo: &Git, task: &Task, work: &Work) -> Result<bool> {
    let tip = added_tip(repo, task.id, work);
    tip.map_or(Ok(false), |tip| is_anothers(repo, task, work, &tip))
}

fn is_anothers(repo: &Git, task: &Task, work: &Work, tip: &str) -> Result<bool> {
    let branch = Branch { repo, task: task.id, name: &work.branch };
    Ok(task.target().is_some() && branch.brings_anothers_work(tip, &work.commit)?)
}

/// The task's work with what a person has since put on its branch, if they have put anything there.
pub fn with_added_commits(repo: &Git, task: &Task, work: &Work) -> Result<Option<Work>> {
    let Some(tip) = added_tip(repo, task.id, work) else { return Ok(None) };
    if is_anothers(repo, task, work, &tip)? {
        return Ok(None);
    }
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
    let branches = [task.base.clone().or(task.queued_on.clone()), task.target().map(Into::into)];
    let upstream = upstream_refs(repo, &branches, &work.branch);
    let (start, base) = moved_on(repo, &work.start, &work.base, &commit, &upstream)?;
    for held in BTreeSet::from([&start, &base, &commit]) {
        Keep::Work.hold(repo, task.id, held)?;
    }
    let work = Work { uncommitted: commit != tip, branch_commit: Some(tip), ..work.clone() };
    unchecked(repo, Work { start, base, commit, ..work }).map(Some)
}

/// What gives each of these files and folders back what the work's base has.
pub fn leaving_out(repo: &Git, task: TaskId, work: &Work, paths: &[String]) -> Result<Edits> {
    let differences = repo.differences(&work.base, &work.commit)?;
    let mut edits = Edits::new();
    for name in paths {
        let wanted = Path::new(name.trim_start_matches("./"));
        let mut under = differences
            .iter()
            .filter(|(path, _)| !name.is_empty() && path.starts_with(wanted))
            .peekable();
        if under.peek().is_none() {
            bail!(kb_board::invalid!(
                "task {task} does not change {name:?}; name a file or a folder from the top of the repository, as `kb diff {task} --whole` does"
            ));
        }
        edits.extend(
            under.map(|(path, difference)| (path.clone(), Edit::Entry(difference.old.clone()))),
        );
    }
    if edits.len() == differences.len() {
        bail!(kb_board::invalid!("that would leave nothing of task {task}; cancel it instead"));
    }
    Ok(edits)
}

/// `work`, less its changes to these files and folders.
pub fn without(repo: &Git, task: TaskId, work: &Work, paths: &[String]) -> Result<Work> {
    let tree = repo.edited(&repo.tree_of(&work.commit)?, &leaving_out(repo, task, work, paths)?)?;
    let commit = repo.commit_tree(&tree, &[&work.commit], "Leave out what was not accepted")?;
    Keep::Work.hold(repo, task, &commit)?;
    unchecked(repo, Work { commit, ..work.clone() })
}

/// Describes anew a work whose commits have been replaced.
fn unchecked(repo: &Git, work: Work) -> Result<Work> {
    let Work { base, commit, .. } = work.clone();
    Ok(Work {
        files: repo.changed_files(&base, &commit)?,
        diffstat: repo.short_stat(&base, &commit)?,
        conflicts: repo.open_conflicts(&work.conflicts, &base, &commit, |_| Vec::new())?,
        lines: repo.changed_lines(&base, &commit)?,
        verified: false,
        proof: None,
        proof_detail: None,
        computed_from: None,
        mechanical_repair_of: None,
        ..work
    })
}
