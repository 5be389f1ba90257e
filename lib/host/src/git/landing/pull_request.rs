//! Pushing a task's branch, and opening its one pull request through `gh`.

use super::commits::{self, Committer};
use super::{Submission, merge};
use crate::git::keep::Keep;
use crate::git::{Git, REPOSITORY_VARIABLES};
use anyhow::{Result, bail};
use kb_board::{Change, Fate, Hindrance, Obstacle, text};
use kb_git::command::complaint;
use serde_json::Value;
use std::process::{Command, Stdio};

/// The commit that the request starts from, and its commits on that. The remote has the first
/// already, so nothing is published but the task's own.
pub fn prepare(
    committer: &Committer,
    remote: &str,
    tip: &str,
    one: &Submission,
) -> Result<(String, Fate)> {
    let repo = committer.repo;
    let mut public = tip.to_owned();
    for (task, branch, change) in &one.proposed {
        if repo.has_taken_in(tip, change)? {
            continue;
        }
        let Some(parents) = repo.fetch_tip(remote, branch)? else {
            let reason = format!(
                "it builds on task {task}, whose branch has gone from {remote} without being merged; \
                 `kb reopen {task}`, or `kb unlink` it"
            );
            bail!(Hindrance::new(Obstacle::Parent, reason));
        };
        if public == tip {
            public = parents;
            continue;
        }
        let message = format!("Merge {branch} into {}", one.branch);
        let merge = repo.merge(&public, &parents, &message)?;
        if !merge.conflicts.is_empty() {
            let reason = format!(
                "the pull requests of its parents conflict, so it waits until {branch} is merged"
            );
            bail!(Hindrance::new(Obstacle::Parent, reason));
        }
        public = if [&public, &parents].contains(&&merge.commit) {
            merge.commit
        } else {
            committer.commit(&repo.tree_of(&merge.commit)?, &[&public, &parents], &message, None)?
        };
    }
    let Change { base, commit } = &one.change;
    // What replaces an earlier push must not start further back than that did.
    let adds_to_the_last =
        one.pushed.as_ref().map_or(Ok(true), |pushed| repo.contains(commit, pushed))?;
    // The approved change's base may be only a parent's earlier work.
    let is_current = one.work == *commit && one.proposed.is_empty();
    let fork = if is_current && adds_to_the_last && repo.contains(&public, base)? {
        base.clone()
    } else {
        public
    };
    Ok(match merge::add(committer, one, &fork)? {
        Fate::Merged(commit) if commit == fork => (fork, Fate::Already(commit)),
        fate => (fork, fate),
    })
}

/// For a branch that has been pushed. Returns the pull request's address.
pub fn propose(repo: &Git, remote: &str, target: &str, one: &Submission) -> Result<String> {
    let gh = Gh { repo, url: repo.remote_url(remote).unwrap_or_default() };
    let closes = commits::closes(repo, one).unwrap_or_default();
    let title = format!("--title={}", text::head(&one.title, 250));
    let body = format!("--body={}", format!("{}\n\n{closes}", one.summary).trim());
    if let Some(url) = gh.open_request(&one.branch)? {
        // The push has updated it. Older versions of `gh` cannot edit one on today's GitHub.
        _ = gh.run(&["edit", &url, &title, &body]).inspect_err(|why| eprintln!("kb: {why:#}"));
        return Ok(url);
    }
    // On top of a parent's open pull request, it shows only its own change.
    let base = match &one.proposed[..] {
        [(_, parent, _)] if gh.open_request(parent)?.is_some() => parent,
        _ => target,
    };
    let printed = gh.run(&["create", "--head", &one.branch, "--base", base, &title, &body])?;
    let url = printed.lines().rfind(|line| line.starts_with("http"));
    url.map(Into::into).ok_or_else(|| refusal("it printed no address for the pull request"))
}

/// Where kb has pushed other commits before, a merge takes the place of a forced push.
/// `old` is the branch's tip on the remote.
pub fn commit_to_push(
    repo: &Git,
    one: &Submission,
    candidate: &str,
    old: Option<&str>,
) -> Result<String> {
    let Some(old) = old.filter(|old| !repo.contains(candidate, old).unwrap_or(false)) else {
        return Ok(candidate.into());
    };
    let (tree, old_tree) = (repo.tree_of(candidate)?, repo.tree_of(old)?);
    let is_ours = repo.commit(&Keep::Pushed.name(one.task, old)).is_some()
        || one
            .pushed
            .as_ref()
            .is_some_and(|pushed| repo.tree_of(pushed).is_ok_and(|its| its == old_tree));
    if !is_ours {
        return Ok(candidate.into());
    }
    if old_tree == tree {
        return Ok(old.into());
    }
    let message = format!("Replace the earlier work of task {}", one.task);
    Committer::as_user(repo)?.commit(&tree, &[candidate, old], &message, None)
}

struct Gh<'a> {
    repo: &'a Git,
    /// The remote's.
    url: String,
}

impl Gh<'_> {
    fn open_request(&self, branch: &str) -> Result<Option<String>> {
        let listing = self.run(&[
            "list",
            "--head",
            branch,
            "--state",
            "open",
            "--json",
            "url,isCrossRepository",
        ])?;
        let requests: Vec<Value> = serde_json::from_str(&listing).unwrap_or_default();
        let own = requests.iter().find(|request| request["isCrossRepository"] != true);
        Ok(own.and_then(|request| request["url"].as_str()).map(Into::into))
    }

    fn run(&self, args: &[&str]) -> Result<String> {
        let mut command = Command::new("gh");
        command.arg("pr").args(args).current_dir(&self.repo.dir).stdin(Stdio::null());
        command.env("GH_PROMPT_DISABLED", "1").env("GH_NO_UPDATE_NOTIFIER", "1");
        for name in REPOSITORY_VARIABLES {
            command.env_remove(name);
        }
        // Left to itself, `gh` would prefer a remote named `upstream`.
        let is_on_a_server = self.url.contains(':') && !self.url.starts_with("file:");
        if is_on_a_server && std::env::var_os("GH_REPO").is_none() {
            command.env("GH_REPO", &self.url);
        }
        match command.output() {
            Ok(output) if output.status.success() => {
                Ok(String::from_utf8_lossy(&output.stdout).into())
            }
            Ok(output) => Err(refusal(&complaint(&output))),
            Err(why) => Err(refusal(&format!("it cannot be run: {why}"))),
        }
    }
}

fn refusal(why: &str) -> anyhow::Error {
    Hindrance::new(Obstacle::Remote, format!("gh failed: {}", text::head(why, 800))).into()
}
