//! Reading a task's change for its flags, and for paths that its worker may not touch.

use super::{Checkout, Git, Record};
use anyhow::Result;
use kb_board::{Flag, Objection, Work};
use kb_evidence::{Leaks, Reading, Secrets};

/// How the names begin that kb gives to tasks' branches.
const TASK_BRANCHES: &str = "kb/";

impl Checkout {
    pub fn reading<'a>(&self, repo: &'a Git, work: &Work) -> Result<Reading<'a>> {
        Reading::of(repo, work.change(), self.evidence.tests.as_ref(), &self.commands)
    }

    /// Adds those of the task's own variables, whose values `value_of` gives, and those of `copy`.
    pub fn add_secrets(
        &self,
        secrets: Secrets,
        value_of: impl Fn(&str) -> Option<String>,
    ) -> Secrets {
        let given = self.variables.iter().filter_map(|name| Some((name.clone(), value_of(name)?)));
        crate::secrets::with_copied(
            secrets.with_given(Vec::from_iter(given)),
            &self.repo,
            &self.copy,
        )
    }

    /// Whether its target has the commit, or the branch that the repository was on when the task was added.
    pub fn is_on_target(&self, repo: &Git, commit: &str) -> bool {
        self.target_tips(repo).any(|tip| repo.contains(&tip, commit).unwrap_or(false))
    }

    /// As the first of [`Checkout::target_tips`], with a remote's fetched.
    pub fn newest_target_tip(&self, repo: &Git) -> Option<String> {
        let remote = self.target.as_ref().filter(|target| target.remote.is_some());
        let fetched = remote.and_then(|target| super::target::newest_tip(repo, target));
        fetched.or_else(|| self.target_tips(repo).next())
    }

    /// The tips of those two, the target's first. A task's branch is no target, though a person may be on it.
    pub fn target_tips(&self, repo: &Git) -> impl Iterator<Item = String> {
        let target = self.target.as_ref().and_then(|target| super::target::known_tip(repo, target));
        target.into_iter().chain(std::iter::once_with(|| self.usual_tip(repo)).flatten())
    }

    fn usual_tip(&self, repo: &Git) -> Option<String> {
        let mut names =
            self.queued_on.clone().into_iter().chain(repo.current()).chain(["HEAD".into()]);
        let usual = names.find_map(|name| Some((repo.commit(&name)?, name)));
        let is_a_tasks = |(tip, name): &(String, String)| {
            let pattern = format!("{TASK_BRANCHES}*");
            let at_tip = || repo.run(["branch", "--list", &pattern, "--points-at", tip]);
            name.starts_with(TASK_BRANCHES)
                || (repo.branch_tip(name).is_none()
                    && !at_tip().is_ok_and(|names| names.is_empty()))
        };
        usual.filter(|usual| !is_a_tasks(usual)).map(|(tip, _)| tip)
    }

    /// Sets the work's flags. `known` is the workspace's record as the run found it.
    pub(super) fn examine(
        &self,
        repo: &Git,
        known: &Record,
        work: &mut Work,
    ) -> Result<Option<Objection>> {
        // What a reopened task has landed is its own to take back.
        let is_before_its_landing = |first: &String| {
            self.earlier
                .as_ref()
                .is_some_and(|earlier| !repo.contains(first, &earlier.commit).unwrap_or(false))
        };
        let first_base = self.first_base.clone().filter(|first| !is_before_its_landing(first));
        let first_base = work.first_base.insert(first_base.unwrap_or(known.base.clone())).clone();
        if work.is_empty() {
            return Ok(None);
        }
        let reading = self.reading(repo, work)?;
        // A run's jobs have its variables.
        let secrets = self.add_secrets(Secrets::of_environment(), |name| std::env::var(name).ok());
        let Leaks { mut flags, lines } = reading.leaks(&secrets, &self.secret_lines)?;
        work.secret_lines = lines;
        flags.extend(reading.flags()?);
        flags.extend(kb_evidence::undone(repo, &work.change(), &first_base, &work.start)?);
        flags.iter_mut().for_each(|flag| flag.detail = secrets.mask(&flag.detail));
        work.flags = Flag::gather(flags);

        let mut protected = reading.touching(&self.evidence.protect);
        let pushed = known.taken_in.iter().map(|taken| &taken.commit);
        for persons in known.persons_commit.iter().chain(pushed) {
            if protected.is_empty() {
                break;
            }
            let since = repo.differences(persons, &work.commit)?;
            protected.retain(|name| since.keys().any(|path| path.to_string_lossy() == *name));
        }
        Ok((!protected.is_empty()).then_some(Objection::Protected(protected)))
    }
}
