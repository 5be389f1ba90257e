//! The commits that a landing makes, and their messages.

use super::Submission;
use super::hooks::Hook;
use super::publishing::harmless_message;
use crate::git::Git;
use anyhow::{Context, Result};
use kb_board::{LandMethod, text};
use kb_git::KB_IDENTITY;
use kb_git::Replay;
use kb_git::command::stdout;

/// A message is an argument of git's.
const LONGEST_MESSAGE: usize = 64 << 10;

/// Names the work that a commit landed. No other board or attempt has the same.
pub const WORK_TRAILER: &str = "Kb-Work";

/// Commits with the identity and the signing that the user has set for a repository.
pub struct Committer<'a> {
    pub repo: &'a Git,
    has_identity: bool,
    signs: bool,
    /// The repository's `commit-msg`, for the messages that kb makes from a task.
    pub hook: Option<Hook>,
}

impl<'a> Committer<'a> {
    pub fn as_user(repo: &'a Git) -> Result<Self> {
        let signs =
            repo.run(["config", "--bool", "commit.gpgSign"]).is_ok_and(|value| value == "true");
        Ok(Self { signs, ..Self::unsigned(repo)? })
    }

    pub fn unsigned(repo: &'a Git) -> Result<Self> {
        Ok(Self { repo, has_identity: repo.has_identity()?, signs: false, hook: None })
    }

    /// `author` is a name, an address and a date, in place of the user's.
    pub fn commit(
        &self,
        tree: &str,
        parents: &[&str],
        message: &str,
        author: Option<[&str; 3]>,
    ) -> Result<String> {
        let signing = if self.signs { "--gpg-sign" } else { "--no-gpg-sign" };
        let mut command =
            self.repo.writing()?.command(["commit-tree", signing, "-m", message, tree]);
        command.args(parents.iter().flat_map(|parent| ["-p", parent]));
        if !self.has_identity {
            command.envs(KB_IDENTITY);
        }
        let names = ["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_AUTHOR_DATE"];
        command.envs(author.into_iter().flat_map(|author| names.into_iter().zip(author)));
        let context = if self.signs { "cannot make a signed commit" } else { "cannot commit" };
        stdout(command.output()?).context(context)
    }

    /// The title, the summary, the issue that it closes, and kb's trailers.
    pub fn message(&self, one: &Submission) -> Result<String> {
        self.past_hook(with_footer(self.repo, one, &format!("{}\n\n{}", one.title, one.summary)))
    }

    /// For a commit that adds to a pull request. It says only what the latest run did.
    pub fn message_of_repair(&self, one: &Submission) -> Result<String> {
        let is_new = one.proposal.last.as_ref().is_none_or(|last| last.work != one.work);
        let what = if is_new { &*one.latest_summary } else { "Brought up to date with its base." };
        self.past_hook(format!("{}\n\n{what}", one.title).trim_end().into())
    }

    fn past_hook(&self, message: String) -> Result<String> {
        self.hook.as_ref().map_or(Ok(message.clone()), |hook| hook.pass_message(&message))
    }

    /// The task's own commits, leading from `onto` to `tree`; returns the last. If they are
    /// not exactly its change, one commit takes their place.
    pub fn own_commits(&self, one: &Submission, onto: &str, tree: &str) -> Result<String> {
        // Under the other methods a later commit, or the pull request, names the task.
        let finished = |text: &str, is_last: bool| match one.method {
            LandMethod::Rebase if is_last => with_footer(self.repo, one, text),
            _ => text.trim_end().into(),
        };
        let replay = self.repo.replay(&one.change, onto, tree)?.filter(|_| !one.is_one_commit);
        let Some(Replay { steps, is_in_place }) = replay else {
            let message =
                self.past_hook(finished(&format!("{}\n\n{}", one.title, one.summary), true))?;
            return self.commit(tree, &[onto], &message, None);
        };
        let can_stay = is_in_place && !self.signs && one.method != LandMethod::Rebase;
        if can_stay
            && steps.iter().all(|(own, _)| harmless_message(&own.message) == own.message.trim())
        {
            return Ok(one.change.commit.clone());
        }
        let mut tip = onto.to_owned();
        for (number, (own, tree)) in (1..).zip(&steps) {
            let message = finished(
                &harmless_message(text::head(&own.message, LONGEST_MESSAGE)),
                number == steps.len(),
            );
            tip = self.commit(
                tree,
                &[&tip],
                &message,
                Some(own.author.each_ref().map(String::as_str)),
            )?;
        }
        Ok(tip)
    }
}

fn with_footer(repo: &Git, one: &Submission, text: &str) -> String {
    let closes = one.closes(repo).map(|line| line + "\n\n").unwrap_or_default();
    format!(
        "{}\n\n{closes}{WORK_TRAILER}: {}\nKb-Task: {}",
        text.trim_end(),
        one.work.commit,
        one.task
    )
}
