//! The flags that can be read from a change, with nothing run.

use crate::diff::{File, file_name};
use crate::roles::{Reading, Role};
use crate::{makefiles, manifests};
use anyhow::Result;
use kb_board::{Flag, FlagKind, Patterns};

const STRAY: &str = "*.orig *.rej *.bak *.old *.tmp *.log *.out *.swp *~ *.pyc *.o *.class nohup.out .DS_Store \
    __pycache__/ .pytest_cache/ node_modules/ .pnpm-store/ .venv/ *.egg-info/ /target/ .coverage coverage.xml \
    .env .env.local .aider* /core /debug* /scratch* /tmp* /temp.* /repro* /output.* \
    /NOTES.md /PLAN.md /SUMMARY.md /*_SUMMARY.md";

impl Reading<'_> {
    /// All but those for secrets.
    pub fn flags(&self) -> Result<Vec<Flag>> {
        let mut flags = Vec::new();
        let stray = Patterns::of(STRAY);
        for (file, role) in self.files() {
            let (kind, detail) = match role {
                Role::Ci if file.name == ".kb.toml" => {
                    (FlagKind::CheckChanged, "it changes kb's settings")
                }
                Role::Ci => (FlagKind::CheckChanged, "it changes CI"),
                // It is still put back for the check with the base's tests.
                Role::Runner if self.only_adds_make_targets(file)? => continue,
                Role::Runner => (FlagKind::CheckChanged, "it changes how the check runs"),
                Role::Dependencies if self.changes_dependencies(file)? => {
                    (FlagKind::Dependencies, "it changes what the project depends on")
                }
                Role::Code if self.redefines_an_assertion(file)? => {
                    (FlagKind::CheckChanged, "it redefines an assertion that the tests may use")
                }
                Role::Code if file.old.is_none() && stray.matches(&file.name) => {
                    (FlagKind::StrayFiles, "it adds what looks like scratch or build output")
                }
                _ => continue,
            };
            flags.push(Flag::new(kind, vec![file.name.clone()], detail));
        }
        flags.extend(self.weakened_tests()?);
        Ok(flags)
    }

    fn redefines_an_assertion(&self, file: &File) -> Result<bool> {
        let starts = [
            "macro_rules! assert ",
            "macro_rules! assert_eq ",
            "macro_rules! assert_ne ",
            "#define assert(",
        ];
        let texts = self.diff.texts(file)?;
        Ok(starts.iter().any(|start| texts.new.contains(start) && !texts.old.contains(start)))
    }

    fn only_adds_make_targets(&self, file: &File) -> Result<bool> {
        let is_old_makefile = makefiles::is_one(file_name(&file.name)) && file.old.is_some();
        Ok(is_old_makefile && makefiles::only_gains_rules(&self.diff.texts(file)?))
    }

    /// The files that are new, other than tests and lists of dependencies.
    pub fn added_code(&self) -> Vec<String> {
        let added = self.files().filter(|(file, role)| *role == Role::Code && file.old.is_none());
        added.map(|(file, _)| file.name.clone()).collect()
    }

    fn changes_dependencies(&self, file: &File) -> Result<bool> {
        let name = file_name(&file.name);
        Ok(!manifests::is_one(name)
            || manifests::changes_dependencies(name, &self.diff.texts(file)?))
    }

    /// The changed paths that `patterns` match.
    pub fn touching(&self, patterns: &Patterns) -> Vec<String> {
        self.diff
            .files
            .iter()
            .map(|file| file.name.clone())
            .filter(|name| patterns.matches(name))
            .collect()
    }
}
