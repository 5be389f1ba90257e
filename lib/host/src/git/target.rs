//! Finding the tip of a branch that work lands on, here or on a remote.

use super::Git;
use super::command::{complaint, stdout};
use crate::files::stamp;
use anyhow::Result;
use kb_board::{Hindrance, Obstacle, Target, Watch, invalid};
use std::path::Path;
use std::process::Command;

/// The ref that this repository has for it.
fn local_ref(target: &Target) -> String {
    match &target.remote {
        Some(remote) => format!("refs/remotes/{remote}/{}", target.branch),
        None => format!("refs/heads/{}", target.branch),
    }
}

/// What changes when the target's ref does, however git stores refs.
pub(super) fn watch(common_dir: &Path, target: &Target) -> Watch {
    let names = [&*local_ref(target), "packed-refs", "reftable/tables.list"];
    let files = names.map(|name| common_dir.join(name)).to_vec();
    Watch { stamp: stamp(&files), files }
}

impl Git {
    /// Refuses a target that is known to be missing. A remote that does not answer may have it.
    pub fn check_target(&self, target: &Target) -> kb_board::Result<()> {
        if self.known_tip(target).is_some() {
            return Ok(());
        }
        match self.current_tip(target).map_err(anyhow::Error::downcast::<Hindrance>) {
            Err(Ok(hindrance)) if hindrance.obstacle == Obstacle::NoTarget => {
                Err(invalid!("{hindrance}"))
            }
            _ => Ok(()),
        }
    }

    /// With no word to a remote.
    pub(super) fn known_tip(&self, target: &Target) -> Option<String> {
        self.commit(&local_ref(target))
    }

    /// A remote's is fetched, and no ref is changed. The error is a [`Hindrance`].
    pub(super) fn current_tip(&self, target: &Target) -> Result<String> {
        let Target { branch, remote } = target;
        let place = self.dir.display();
        let missing =
            |reason: String| anyhow::Error::new(Hindrance::new(Obstacle::NoTarget, reason));
        let Some(remote) = remote else {
            let tip = self.known_tip(target);
            return tip.ok_or_else(|| {
                missing(format!("there is no branch {branch} in {place} to land on"))
            });
        };
        if self.remote_url(remote).is_none() {
            return Err(missing(format!("there is no remote {remote} in {place} to land on")));
        }
        let tip = self.remote_tip(remote, branch)?;
        let tip = tip.ok_or_else(|| {
            missing(format!("the remote {remote} has no branch {branch} to land on"))
        })?;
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
        Ok(tip)
    }

    pub(super) fn remote_url(&self, remote: &str) -> Option<String> {
        self.run(["config", "--get", &format!("remote.{remote}.url")]).ok()
    }

    pub(super) fn remote_tip(&self, remote: &str, branch: &str) -> Result<Option<String>> {
        let name = format!("refs/heads/{branch}");
        let listing =
            talk(&mut self.networked(["ls-remote", "--", remote, &name]), "cannot reach", remote)?;
        let mut refs = listing.lines().filter_map(|line| line.split_once('\t'));
        Ok(refs.find(|(_, found)| *found == name).map(|(tip, _)| tip.into()))
    }

    /// Never by force, so the remote takes it only if it has all that is on the branch there.
    pub(super) fn push(&self, remote: &str, commit: &str, branch: &str) -> Result<()> {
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
    let why = complaint(&output);
    let reason = format!("{failure} {remote}: {}", kb_board::text::head(&why, 800));
    Err(Hindrance::new(Obstacle::Remote, reason).into())
}
