//! The user's hooks that a landing runs. They may run the project's code, so they run in the
//! check's checkout, and are confined as the check is.

use crate::git::{Git, clone};
use anyhow::{Result, bail};
use kb_board::{Hindrance, Obstacle, text};
use std::path::PathBuf;

/// Gives the check's checkout a commit, and returns its git.
pub type HookCheckout<'a> = &'a dyn Fn(&str) -> Result<Git>;

pub struct Hook {
    file: PathBuf,
    checkout: Git,
}

impl Hook {
    /// `None` if the repository has no such hook.
    pub fn find(
        repo: &Git,
        name: &str,
        commit: &str,
        checkout_of: HookCheckout,
    ) -> Result<Option<Self>> {
        let Some(file) = repo.hook(name)? else { return Ok(None) };
        Ok(Some(Self { checkout: checkout_of(commit)?.reading(file.parent()), file }))
    }

    /// `refusal` opens the reason, should it fail.
    fn run(&self, args: &[&str], input: &str, refusal: &str) -> Result<()> {
        let output = self.checkout.run_hook(&self.file, args, input)?;
        if !output.status.success() {
            let said =
                String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
            let said = text::inert(&text::uncoloured(text::tail(said.trim(), 800)));
            bail!(Hindrance::new(Obstacle::Hook, format!("{refusal}: {said}")));
        }
        Ok(())
    }

    /// For `commit-msg`. Returns the message as the hook has left it.
    pub fn pass_message(&self, message: &str) -> Result<String> {
        const FILE: &str = "COMMIT_EDITMSG";
        let git_dir = clone::git_dir(&self.checkout.dir)?;
        git_dir.write(FILE, format!("{message}\n"))?;
        let refusal =
            "the commit-msg hook refused its message, whose first line `kb edit --title` changes";
        self.run(&[&format!(".git/{FILE}")], "", refusal)?;
        Ok(String::from_utf8_lossy(&git_dir.read(FILE)?.unwrap_or_default()).into_owned())
    }
}

/// Pushes once `pre-push` has seen the commit. `old` is the branch's tip on the remote.
pub fn push(
    repo: &Git,
    checkout_of: HookCheckout,
    remote: &str,
    branch: &str,
    commit: &str,
    old: Option<&str>,
) -> Result<()> {
    if let Some(hook) = Hook::find(repo, "pre-push", commit, checkout_of)? {
        let url = clone::without_login(&repo.push_url(remote)?);
        let refusal = format!("the pre-push hook refused the push to {remote}");
        hook.run(&[remote, &url], &kb_git::push_line(commit, branch, old), &refusal)?;
    }
    repo.push(remote, commit, branch)
}
