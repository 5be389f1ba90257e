//! Finding the tip of a branch that work lands on, here or on a remote.

use super::Git;
use crate::files::stamp;
use anyhow::Result;
use kb_board::{Hindrance, Obstacle, Target, Watch, invalid};
use std::path::{Path, PathBuf};

/// The ref that this repository has for it.
pub(crate) fn local_ref(target: &Target) -> String {
    match &target.remote {
        Some(remote) => format!("refs/remotes/{remote}/{}", target.branch),
        None => format!("refs/heads/{}", target.branch),
    }
}

/// The files of which one changes when this ref does, however git stores refs.
pub(crate) fn ref_files(common_dir: &Path, name: &str) -> [PathBuf; 3] {
    [name, "packed-refs", "reftable/tables.list"].map(|name| common_dir.join(name))
}

pub(super) fn watch(common_dir: &Path, target: &Target) -> Watch {
    let files = ref_files(common_dir, &local_ref(target)).to_vec();
    Watch { stamp: stamp(&files), files }
}

/// Refuses a target that is known to be missing. A remote that does not answer may have it.
pub fn check_target(repo: &Git, target: &Target) -> kb_board::Result<()> {
    if known_tip(repo, target).is_some() {
        return Ok(());
    }
    match current_tip(repo, target).map_err(anyhow::Error::downcast::<Hindrance>) {
        Err(Ok(hindrance)) if hindrance.obstacle == Obstacle::NoTarget => {
            Err(invalid!("{hindrance}"))
        }
        _ => Ok(()),
    }
}

/// With no word to a remote.
pub(super) fn known_tip(repo: &Git, target: &Target) -> Option<String> {
    repo.commit(&local_ref(target))
}

/// A remote's is fetched, if that answers.
pub(super) fn newest_tip(repo: &Git, target: &Target) -> Option<String> {
    current_tip(repo, target).ok().or_else(|| known_tip(repo, target))
}

/// A remote's is fetched, and no ref is changed. The error is a [`Hindrance`].
pub(super) fn current_tip(repo: &Git, target: &Target) -> Result<String> {
    let Target { branch, remote } = target;
    let place = repo.dir.display();
    let missing = |reason: String| anyhow::Error::new(Hindrance::new(Obstacle::NoTarget, reason));
    let Some(remote) = remote else {
        let tip = known_tip(repo, target);
        return tip
            .ok_or_else(|| missing(format!("there is no branch {branch} in {place} to land on")));
    };
    if repo.remote_url(remote).is_none() {
        return Err(missing(format!("there is no remote {remote} in {place} to land on")));
    }
    repo.fetch_tip(remote, branch)
        .map_err(hindrance_of)?
        .ok_or_else(|| missing(format!("the remote {remote} has no branch {branch} to land on")))
}

/// Any error of a landing, as what keeps the work off its target.
pub(super) fn hindrance_of(error: anyhow::Error) -> Hindrance {
    let obstacle =
        if error.is::<kb_git::RemoteFailure>() { Obstacle::Remote } else { Obstacle::Trouble };
    error.downcast().unwrap_or_else(|other| Hindrance::new(obstacle, format!("{other:#}")))
}
