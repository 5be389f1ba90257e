//! What each file of a change is to the project's check.

use crate::diff::{Diff, File, file_name};
use crate::manifests;
use crate::runners::Runners;
use anyhow::Result;
use kb_board::{Argv, Patterns};
use kb_git::{Change, Entry, Git};
use std::collections::BTreeMap;

const CI: &str = ".github/workflows/ .github/actions/ .gitea/workflows/ .forgejo/workflows/ \
    .gitlab-ci.yml .gitlab/ci/ .circleci/ .buildkite/ /.ci/ .woodpecker* .travis.yml .drone.yml \
    Jenkinsfile azure-pipelines.yml bitbucket-pipelines.yml .pre-commit-config.yaml";

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Role {
    Test,
    /// It runs the tests, or says which of them run and how.
    Runner,
    Ci,
    Dependencies,
    Code,
}

/// A change, with the role of each of its files.
pub struct Reading<'a> {
    pub(crate) repo: &'a Git,
    pub(crate) change: Change,
    pub(crate) diff: Diff,
    /// One for each file of the diff.
    roles: Vec<Role>,
    /// Every file of the base.
    pub(crate) base: BTreeMap<String, Entry>,
    tests: Patterns,
    runners: Runners,
}

impl<'a> Reading<'a> {
    /// `commands` are those that prepare and check the project.
    pub fn of(
        repo: &'a Git,
        change: Change,
        tests: Option<&Patterns>,
        commands: &[Argv],
    ) -> Result<Self> {
        let tests = tests.cloned().unwrap_or_else(kb_ecosystems::tests);
        let entries = repo.entries(&change.base)?.into_iter();
        let base =
            entries.map(|(path, entry)| (path.to_string_lossy().into_owned(), entry)).collect();
        let diff = Diff::read(repo, &change)?;
        let runners = Runners::find(repo, &base, &diff, &tests, commands)?;
        let mut reading = Self { repo, change, diff, roles: Vec::new(), base, tests, runners };
        let (ci, dependencies) = (Patterns::of(CI), kb_ecosystems::manifests());
        let role_of = |file: &File| {
            Ok(match &file.name {
                name if ci.matches(name) || name == ".kb.toml" => Role::Ci,
                _ if reading.changes_the_check(file)? => Role::Runner,
                name if reading.tests.matches(name) => Role::Test,
                name if dependencies.matches(name) => Role::Dependencies,
                _ => Role::Code,
            })
        };
        reading.roles = reading.diff.files.iter().map(role_of).collect::<Result<_>>()?;
        Ok(reading)
    }

    /// Some files hold the check's settings among much else, and count only if those change.
    fn changes_the_check(&self, file: &File) -> Result<bool> {
        let name = file_name(&file.name);
        if self.runners.has(&file.name) {
            return Ok(true);
        }
        // A package that is new has no earlier tests to lose.
        let is_new_package = file.old.is_none() && name != file.name;
        Ok(manifests::is_one(name)
            && !is_new_package
            && manifests::changes_the_check(name, &self.diff.texts(file)?, &self.runners.words))
    }

    pub(crate) fn files(&self) -> impl Iterator<Item = (&File, Role)> {
        self.diff.files.iter().zip(self.roles.iter().copied())
    }

    pub(crate) fn is_test(&self, path: &str) -> bool {
        self.tests.matches(path) && !self.runners.has(path)
    }

    /// The changed files that have this role.
    pub fn names(&self, role: Role) -> Vec<String> {
        self.files().filter(|(_, its)| *its == role).map(|(file, _)| file.name.clone()).collect()
    }
}
