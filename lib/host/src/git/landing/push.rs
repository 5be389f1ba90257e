//! Pushing a commit, once the user's `pre-push` hook has seen it.

use crate::git::disposable::Disposable;
use crate::git::{clone, record};
use anyhow::{Context, Result, bail};
use kb_board::{Hindrance, Obstacle, text};

/// `old` is the branch's tip on the remote.
pub fn push(
    workspace: &Disposable,
    remote: &str,
    branch: &str,
    commit: &str,
    old: Option<&str>,
) -> Result<()> {
    let repo = workspace.repo;
    if let Some(hook) = repo.hook("pre-push")? {
        // It may run the commit's code, so it is confined as the check is.
        workspace.show(commit)?;
        let known = record(workspace.path).read()?.context("the workspace has no record")?;
        let own = known.git(workspace.path).reading(hook.parent());
        let url = clone::without_login(&repo.push_url(remote)?);
        let output =
            own.run_hook(&hook, &[remote, &url], &kb_git::push_line(commit, branch, old))?;
        if !output.status.success() {
            let said =
                String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
            let said = text::inert(&text::uncoloured(text::tail(said.trim(), 800)));
            bail!(Hindrance::new(
                Obstacle::Hook,
                format!("the pre-push hook refused the push to {remote}: {said}")
            ));
        }
    }
    repo.push(remote, commit, branch)
}
