//! Talking to a remote. No branch of the repository moves.

use crate::Git;
use crate::command::{complaint, file_with, stdout};
use anyhow::Result;
use std::process::Command;

/// A remote refused, or did not answer.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct RemoteFailure(pub String);

impl Git {
    /// The tip of a remote's branch, with its objects. `None` if there is no such branch.
    pub fn fetch_tip(&self, remote: &str, branch: &str) -> Result<Option<String>> {
        let Some(tip) = self.remote_tip(remote, branch)? else { return Ok(None) };
        if self.stored().commit(&tip).is_none() {
            self.fetch(remote, branch, &["--refmap="])?;
        }
        Ok(Some(tip))
    }

    /// Brings the repository's copy of a remote's branch up to date, as a push there would.
    pub fn fetch_branch(&self, remote: &str, branch: &str) -> Result<()> {
        self.fetch(remote, branch, &[])
    }

    fn fetch(&self, remote: &str, branch: &str, flags: &[&str]) -> Result<()> {
        let mut fetch = self.stored().networked(["fetch", "--quiet", "--no-tags", "--no-prune"]);
        fetch.args(flags);
        fetch.args(["--no-write-fetch-head", "--no-auto-maintenance", "--no-recurse-submodules"]);
        talk(
            fetch.args(["--", remote, &format!("refs/heads/{branch}")]),
            "cannot fetch from",
            remote,
        )
        .map(drop)
    }

    /// Fetches the large files of a commit, and what a partial clone lacks of it. Git in a sandbox could not.
    /// Whatever is still missing is reported by the command that needs it.
    pub fn fetch_files_of(&self, commit: &str) -> Result<()> {
        let common_dir = self.common_dir()?;
        let packs =
            std::fs::read_dir(common_dir.join("objects/pack")).into_iter().flatten().flatten();
        if packs
            .into_iter()
            .any(|pack| pack.path().extension().is_some_and(|end| end == "promisor"))
        {
            // Git asks for all the files of a diff at once.
            let nothing = self.feed(["hash-object", "-t", "tree", "--stdin"], b"")?;
            self.networked(["diff-tree", "-r", "--shortstat", &nothing, commit]).output()?;
        }
        let attributes = || self.run(["cat-file", "blob", &format!("{commit}:.gitattributes")]);
        if common_dir.join("lfs").is_dir()
            || attributes().is_ok_and(|rules| rules.contains("filter=lfs"))
        {
            for remote in self.run(["remote"])?.lines() {
                if self.networked(["lfs", "fetch", remote, commit]).output()?.status.success() {
                    break;
                }
            }
        }
        Ok(())
    }

    /// It fetches first, unless the remote branches that it knows have the commit.
    pub fn is_on_a_remote(&self, commit: &str) -> Result<bool> {
        let ask = ["for-each-ref", "--count=1", "--contains", commit, "refs/remotes"];
        let is_known = || self.run(ask).is_ok_and(|found| !found.is_empty());
        if !is_known() {
            self.stored()
                .networked(["fetch", "--quiet", "--all", "--no-tags", "--no-auto-maintenance"])
                .output()?;
        }
        Ok(is_known())
    }

    pub fn remote_url(&self, remote: &str) -> Option<String> {
        self.run(["config", "--get", &format!("remote.{remote}.url")]).ok()
    }

    pub fn push_url(&self, remote: &str) -> Result<String> {
        self.run(["remote", "get-url", "--push", "--", remote])
    }

    pub fn remote_tip(&self, remote: &str, branch: &str) -> Result<Option<String>> {
        let name = format!("refs/heads/{branch}");
        let listing =
            talk(&mut self.networked(["ls-remote", "--", remote, &name]), "cannot reach", remote)?;
        let mut refs = listing.lines().filter_map(|line| line.split_once('\t'));
        Ok(refs.find(|(_, found)| *found == name).map(|(tip, _)| tip.into()))
    }

    /// Never by force, so the remote takes it only if it has all that is on the branch there.
    /// The `pre-push` hook is left to the caller, and so the upload of large files is done here.
    pub fn push(&self, remote: &str, commit: &str, branch: &str) -> Result<()> {
        if self.common_dir()?.join("lfs/objects").is_dir() && self.succeeds(["lfs", "version"])? {
            let old = self.remote_tip(remote, branch)?;
            let mut upload = self.networked(["lfs", "pre-push", remote]);
            upload
                .arg(self.push_url(remote)?)
                .stdin(file_with(push_line(commit, branch, old.as_deref()).as_bytes())?);
            talk(&mut upload, "cannot send large files to", remote)?;
        }
        let mut push =
            self.networked(["push", "--quiet", "--no-follow-tags", "--no-verify", "--", remote]);
        talk(push.arg(format!("{commit}:refs/heads/{branch}")), "cannot push to", remote).map(drop)
    }

    /// A transfer that stands still for a minute is given up.
    fn networked<const N: usize>(&self, args: [&str; N]) -> Command {
        self.with(["http.lowSpeedLimit=1", "http.lowSpeedTime=60"]).command(args)
    }
}

/// What a `pre-push` hook reads. `old` is the branch's tip on the remote.
pub fn push_line(commit: &str, branch: &str, old: Option<&str>) -> String {
    let none = "0".repeat(commit.len());
    format!("{commit} {commit} refs/heads/{branch} {}\n", old.unwrap_or(&none))
}

fn talk(command: &mut Command, failure: &str, remote: &str) -> Result<String> {
    let output = command.output()?;
    if output.status.success() {
        return stdout(output);
    }
    Err(RemoteFailure(format!("{failure} {remote}: {:.800}", complaint(&output))).into())
}
