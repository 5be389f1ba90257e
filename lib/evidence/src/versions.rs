//! The two versions of a project that part a change's tests from the rest of it.

use crate::diff::File;
use crate::inline_tests::Parts;
use crate::pattern;
use crate::roles::{Reading, Role};
use anyhow::Result;
use kb_git::{Edit, Edits};
use std::collections::BTreeSet;
use std::path::Path;

/// A commit with some of its files replaced.
#[derive(Debug, Clone, PartialEq)]
pub struct Version {
    pub commit: String,
    pub edits: Edits,
}

impl Version {
    pub fn of(commit: &str) -> Self {
        Self { commit: commit.into(), edits: Edits::new() }
    }

    pub fn edited_files(&self) -> Vec<String> {
        self.edits.keys().map(|path| path.to_string_lossy().into_owned()).collect()
    }
}

/// A source file whose own tests have changed.
pub(crate) struct Mixed<'a> {
    pub file: &'a File,
    pub old: Parts,
    pub new: Parts,
}

impl Mixed<'_> {
    fn edit(&self, code: &Parts, tests: &Parts) -> Option<Edit> {
        let mode = self.file.old.as_ref().and(self.file.new.as_ref())?.mode.clone();
        Some(Edit::Content { mode, bytes: code.with_tests_of(tests).into() })
    }
}

impl Reading<'_> {
    pub(crate) fn mixed_files(&self) -> Result<Vec<Mixed<'_>>> {
        let mut mixed = Vec::new();
        for (file, _) in
            self.files().filter(|(file, role)| *role == Role::Code && file.name.ends_with(".rs"))
        {
            let texts = self.diff.texts(file)?;
            let parts = Parts::of(&file.name, &texts.old).zip(Parts::of(&file.name, &texts.new));
            let changed = parts.filter(|(old, new)| old.tests != new.tests);
            mixed.extend(changed.map(|(old, new)| Mixed { file, old, new }));
        }
        Ok(mixed)
    }

    /// Whether nothing but tests changes, or with them the files of these other roles.
    fn has_only_tests(&self, others: &[Role], mixed: &[Mixed]) -> bool {
        let has_same_code = |file: &File| {
            mixed.iter().any(|one| one.file.path == file.path && one.old.code() == one.new.code())
        };
        self.files()
            .all(|(file, role)| role == Role::Test || others.contains(&role) || has_same_code(file))
    }

    /// The work, with the tests and their runners as the base has them. `None` if that is the work itself.
    pub fn with_old_tests(&self) -> Result<Option<Version>> {
        let mut version = Version::of(&self.change.commit);
        for (file, _) in self.files().filter(|(_, role)| matches!(role, Role::Test | Role::Runner))
        {
            version.edits.insert(file.path.clone(), Edit::Entry(file.old.clone()));
        }
        let mixed = self.mixed_files()?;
        // Tests that have followed their code to another file would not compile in the old one.
        for one in mixed.iter().filter(|one| !has_moved_tests(one, &mixed)) {
            version
                .edits
                .extend(one.edit(&one.new, &one.old).map(|edit| (one.file.path.clone(), edit)));
        }
        Ok(Some(version).filter(|version| !version.edits.is_empty()))
    }

    /// Whether [`Reading::with_old_tests`] is the base itself.
    pub fn changes_only_tests_and_runners(&self) -> Result<bool> {
        Ok(self.has_only_tests(&[Role::Runner], &self.mixed_files()?))
    }

    /// The base, with the change's tests. `None` if those are all of the change.
    ///
    /// They bring the change's dependencies, so that they cannot fail merely for want of one.
    pub fn with_new_tests(&self) -> Result<Option<Version>> {
        let mixed = self.mixed_files()?;
        if self.has_only_tests(&[], &mixed) {
            return Ok(None);
        }
        let mut version = Version::of(&self.change.base);
        for one in &mixed {
            version
                .edits
                .extend(one.edit(&one.old, &one.new).map(|edit| (one.file.path.clone(), edit)));
        }
        let has_tests = !version.edits.is_empty() || !self.names(Role::Test).is_empty();
        // A manifest that is new in a folder makes all of that folder a dependency.
        let new_manifests =
            self.files().filter(|(file, role)| *role == Role::Dependencies && file.old.is_none());
        let mut packages = Vec::from_iter(new_manifests.filter_map(|(file, _)| file.path.parent()));
        packages.retain(|folder| !self.base.keys().any(|name| Path::new(name).starts_with(folder)));
        for (file, role) in self.files() {
            let is_dependency = role == Role::Dependencies
                || packages.iter().any(|folder| file.path.starts_with(folder));
            if role == Role::Test || (is_dependency && has_tests) {
                version.edits.insert(file.path.clone(), Edit::Entry(file.new.clone()));
            }
        }
        Ok(Some(version))
    }

    /// Whether the check's failure on [`Reading::with_new_tests`] may come only from how kb has put
    /// that together. Rust that does not compile proves something only if it lacks what the change defines.
    pub fn may_be_an_artefact(&self, output: &str) -> Result<bool> {
        let is_build_error =
            output.contains("error: could not compile") || output.contains("error: failed to");
        if !is_build_error || output.contains("test result: FAILED") {
            return Ok(false);
        }
        let definition =
            pattern(r"\b(?:fn|struct|enum|trait|type|const|static|mod|macro_rules!) +(\w+)");
        let mut defined = BTreeSet::new();
        for (file, _) in
            self.files().filter(|(file, role)| *role == Role::Code && file.name.ends_with(".rs"))
        {
            let texts = self.diff.texts(file)?;
            let names = |text: &str| {
                let code = Parts::of(&file.name, text).unwrap_or_default().code();
                BTreeSet::from_iter(
                    definition.captures_iter(&code).map(|found| found[1].to_owned()),
                )
            };
            defined.extend(&names(&texts.new) - &names(&texts.old));
        }
        let mut errors = output.lines().filter(|line| line.starts_with("error[E"));
        let names_one = |line: &str| {
            let quoted = line.split('`').skip(1).step_by(2);
            quoted.flat_map(|path| path.split("::")).any(|name| defined.contains(name))
        };
        Ok(!errors.any(names_one))
    }
}

fn has_moved_tests(one: &Mixed, all: &[Mixed]) -> bool {
    let function = pattern(r"test\]\s+(?:async )?(fn \w+\()");
    let mut names = function.captures_iter(&one.old.tests).map(|found| found[1].to_owned());
    names.any(|name| {
        let has_gained_it =
            |other: &Mixed| other.new.tests.contains(&name) && !other.old.tests.contains(&name);
        !one.new.tests.contains(&name) && all.iter().any(has_gained_it)
    })
}
