//! Pushing a task's branch, and opening its one pull request through `gh`.

use super::{Change, commits};
use crate::git::{Git, REPOSITORY_VARIABLES};
use anyhow::Result;
use kb_board::{Hindrance, Obstacle, text};
use kb_git::command::complaint;
use serde_json::Value;
use std::process::{Command, Stdio};

/// Returns the pull request's address.
pub fn propose(repo: &Git, remote: &str, target: &str, change: &Change) -> Result<String> {
    repo.push(remote, &commit_to_push(repo, remote, change)?, &change.branch)?;

    let gh = Gh { repo, url: repo.remote_url(remote).unwrap_or_default() };
    let closes = commits::closes(repo, change).unwrap_or_default();
    let title = format!("--title={}", text::head(&change.title, 250));
    let body = format!("--body={}", format!("{}\n\n{closes}", change.summary).trim());
    if let Some(url) = gh.open_request(&change.branch)? {
        // The push has updated it. Older versions of `gh` cannot edit one on today's GitHub.
        _ = gh.run(&["edit", &url, &title, &body]).inspect_err(|why| eprintln!("kb: {why:#}"));
        return Ok(url);
    }
    // On top of a parent's open pull request, it shows only its own change.
    let base = match &change.parent_branches[..] {
        [parent] if gh.open_request(parent)?.is_some() => parent,
        _ => target,
    };
    let printed = gh.run(&["create", "--head", &change.branch, "--base", base, &title, &body])?;
    let url = printed.lines().rfind(|line| line.starts_with("http"));
    url.map(Into::into).ok_or_else(|| refusal("it printed no address for the pull request"))
}

/// If a worker has rewritten what kb pushed before, a merge takes the place of a forced push.
fn commit_to_push(repo: &Git, remote: &str, change: &Change) -> Result<String> {
    let Some(pushed) = &change.pushed else { return Ok(change.commit.clone()) };
    let Some(tip) =
        repo.remote_tip(remote, &change.branch)?.filter(|tip| repo.commit(tip).is_some())
    else {
        return Ok(change.commit.clone());
    };
    let tree = repo.tree_of(&change.commit)?;
    if repo.contains(&tip, &change.commit)? && repo.tree_of(&tip)? == tree {
        return Ok(tip);
    }
    if repo.tree_of(&tip)? != repo.tree_of(pushed)? || repo.contains(&change.commit, &tip)? {
        return Ok(change.commit.clone());
    }
    let message = format!("Replace the earlier work of task {}", change.task);
    commits::Committer::as_user(repo)?.commit(&tree, &[&change.commit, &tip], &message, None)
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
