//! The commit that goes on the branch of a task's pull request.
//!
//! The forge shows that commit against its base, so the two differ by the task's change alone.
//! Each push adds to the one before it, and none is forced.

use super::commits::Committer;
use super::{Submission, merge};
use crate::git::Git;
use crate::git::keep::Keep;
use crate::git::request::{self, Proposal};
use anyhow::{Result, bail};
use kb_board::{Change, Fate, Hindrance, Obstacle, Push, RunId, Target};

/// The commit of the base that the request is built on, and what is to be pushed.
/// The remote has the first already, so nothing is published but the task's own.
pub fn prepare(
    committer: &Committer,
    target: &Target,
    tip: &str,
    one: &Submission,
) -> Result<(String, Fate)> {
    let repo = committer.repo;
    let Proposal { branch, parent, last, taken_in, .. } = &one.proposal;
    let remote = remote_of(repo, target, &one.proposal);
    let waits = |reason: String| Hindrance::new(Obstacle::Parent, reason);
    let base_tip = match parent {
        Some((id, its)) => repo.fetch_tip(&remote, its)?.ok_or_else(|| {
            waits(format!("it builds on task {id}, whose branch has gone from {remote}"))
        })?,
        None => tip.to_owned(),
    };
    let old = repo.fetch_tip(&remote, branch)?;
    if let (Some(old), Some(last)) = (&old, last)
        && request::is_news(repo, one.task, last, taken_in.as_ref(), old)?
    {
        return Ok((base_tip, Fate::Overtaken));
    }

    let fork = fork(repo, one, base_tip, old.as_deref())?;
    let commit = match (merge::add(committer, one, &fork)?, parent) {
        (Fate::Merged(commit), None) if commit == fork => return Ok((fork, Fate::Already(commit))),
        (Fate::Merged(commit), _) if commit != fork => commit,
        (Fate::Merged(_), Some((id, _))) => {
            bail!(waits(format!(
                "the pull request of task {id} has its change, so it lands with that"
            )))
        }
        // Its worker could be given only the target, which may not have the other side yet.
        (Fate::Conflicts { .. }, Some((id, _))) => {
            bail!(waits(format!(
                "it conflicts with the pull request of task {id}, and goes on once that is merged"
            )))
        }
        (fate, _) => return Ok((fork, fate)),
    };
    let commit = match old {
        Some(old) if !repo.contains(&commit, &old)? => {
            on_top(committer, one, &remote, &old, Change::new(&fork, &commit))?
        }
        _ => commit,
    };
    Ok((fork, Fate::Merged(commit)))
}

/// A request stays where it was built for as long as it can, so that its checks and reviews stand.
fn fork(repo: &Git, one: &Submission, base_tip: String, old: Option<&str>) -> Result<String> {
    let Change { base, commit } = &one.change;
    // After a restack the approved change's base may be only a parent's earlier work.
    let may_stay =
        !one.proposal.wants_tip && one.proposal.parent.is_none() && one.work.commit == *commit;
    if !may_stay || !repo.contains(&base_tip, base)? {
        return Ok(base_tip);
    }
    // It cannot start further back than an earlier push did.
    Ok(match old.and_then(|old| repo.merge_base(old, &base_tip)) {
        Some(earlier) if repo.contains(&earlier, base)? => earlier,
        Some(earlier) if !repo.contains(base, &earlier)? => base_tip,
        _ => base.clone(),
    })
}

/// One commit on `old`, the branch's tip on the remote, that has the files of the new change.
fn on_top(
    committer: &Committer,
    one: &Submission,
    remote: &str,
    old: &str,
    new: Change,
) -> Result<String> {
    let repo = committer.repo;
    let (tree, has_fork) = (repo.tree_of(&new.commit)?, repo.contains(old, &new.base)?);
    let is_same = tree == repo.tree_of(old)?;
    if one.proposal.last.is_none() && !is_same && !Keep::Pushed.holds(repo, one.task, old) {
        let reason = format!(
            "{remote} has a branch {} with other commits; rename or delete that, then `kb land {}`",
            one.proposal.branch, one.task
        );
        bail!(Hindrance::new(Obstacle::Remote, reason));
    }
    if is_same && has_fork {
        return Ok(old.into());
    }
    let parents = if has_fork { vec![old] } else { vec![old, &new.base] };
    committer.commit(&tree, &parents, &committer.message_of_repair(one)?, None)
}

/// What pushing the prepared commit comes to. The board fills in the run.
pub fn push_of(repo: &Git, target: &Target, one: &Submission, change: Change) -> Push {
    let Proposal { branch, parent, .. } = one.proposal.clone();
    Push {
        remote: remote_of(repo, target, &one.proposal),
        base: parent.as_ref().map_or(&target.branch, |(_, branch)| branch).clone(),
        parent: parent.map(|(id, _)| id),
        target: target.clone(),
        work: one.work.clone(),
        run: RunId::default(),
        branch,
        change,
    }
}

/// Those who work from a fork have it as `origin`, or as git's `remote.pushDefault`.
fn remote_of(repo: &Git, target: &Target, proposal: &Proposal) -> String {
    if let Some(last) = &proposal.last {
        return last.remote.clone();
    }
    let own = target.remote.clone().unwrap_or_default();
    let fork = (own == "upstream").then(|| "origin".into());
    let chosen = repo.run(["config", "--get", "remote.pushDefault"]).ok().or(fork);
    chosen.filter(|name| repo.remote_url(name).is_some()).unwrap_or(own)
}
