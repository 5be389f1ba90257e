//! Reading a task's change for its flags, and for paths that its worker may not touch.

use super::{Checkout, Git, Record};
use anyhow::Result;
use kb_board::{Flag, Objection, Work};
use kb_evidence::{Leaks, Reading, Secrets};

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
        let target = self.target.as_ref().and_then(|target| super::target::known_tip(repo, target));
        let usual = self
            .queued_on
            .as_deref()
            .and_then(|branch| repo.commit(branch))
            .or_else(|| repo.commit("HEAD"));
        target.iter().chain(&usual).any(|tip| repo.contains(tip, commit).unwrap_or(false))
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
        if let Some(persons) = known.persons_commit.as_ref().filter(|_| !protected.is_empty()) {
            let since = repo.differences(persons, &work.commit)?;
            protected.retain(|name| since.keys().any(|path| path.to_string_lossy() == *name));
        }
        Ok((!protected.is_empty()).then_some(Objection::Protected(protected)))
    }
}
