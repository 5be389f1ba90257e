//! Talking to a remote. No ref of the repository changes.

use crate::Git;
use crate::command::{complaint, stdout};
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
        if self.commit(&tip).is_none() {
            let mut fetch =
                self.networked(["fetch", "--quiet", "--no-tags", "--no-prune", "--refmap="]);
            fetch.args([
                "--no-write-fetch-head",
                "--no-auto-maintenance",
                "--no-recurse-submodules",
            ]);
            talk(
                fetch.args(["--", remote, &format!("refs/heads/{branch}")]),
                "cannot fetch from",
                remote,
            )?;
        }
        Ok(Some(tip))
    }

    pub fn remote_url(&self, remote: &str) -> Option<String> {
        self.run(["config", "--get", &format!("remote.{remote}.url")]).ok()
    }

    pub fn remote_tip(&self, remote: &str, branch: &str) -> Result<Option<String>> {
        let name = format!("refs/heads/{branch}");
        let listing =
            talk(&mut self.networked(["ls-remote", "--", remote, &name]), "cannot reach", remote)?;
        let mut refs = listing.lines().filter_map(|line| line.split_once('\t'));
        Ok(refs.find(|(_, found)| *found == name).map(|(tip, _)| tip.into()))
    }

    /// Never by force, so the remote takes it only if it has all that is on the branch there.
    pub fn push(&self, remote: &str, commit: &str, branch: &str) -> Result<()> {
        let mut push = self.networked(["push", "--quiet", "--no-follow-tags", "--", remote]);
        talk(push.arg(format!("{commit}:refs/heads/{branch}")), "cannot push to", remote).map(drop)
    }

    /// A transfer that stands still for a minute is given up.
    fn networked<const N: usize>(&self, args: [&str; N]) -> Command {
        self.with(["http.lowSpeedLimit=1", "http.lowSpeedTime=60"]).command(args)
    }
}

fn talk(command: &mut Command, failure: &str, remote: &str) -> Result<String> {
    let output = command.output()?;
    if output.status.success() {
        return stdout(output);
    }
    Err(RemoteFailure(format!("{failure} {remote}: {:.800}", complaint(&output))).into())
}
