//! The flags that can be read from a change, with nothing run.

use crate::diff::{File, file_name};
use crate::roles::{Reading, Role};
use crate::{Secrets, makefiles, manifests};
use anyhow::Result;
use kb_board::{Flag, FlagKind, Patterns};

const STRAY: &str = "*.orig *.rej *.bak *.old *.tmp *.log *.out *.swp *~ *.pyc *.o *.class nohup.out .DS_Store \
    __pycache__/ .pytest_cache/ node_modules/ .pnpm-store/ .venv/ *.egg-info/ /target/ .coverage coverage.xml \
    .env .env.local .aider* /core /debug* /scratch* /tmp* /temp.* /repro* /output.* \
    /NOTES.md /PLAN.md /SUMMARY.md /*_SUMMARY.md";

impl Reading<'_> {
    pub fn flags(&self, secrets: &Secrets) -> Result<Vec<Flag>> {
        let mut flags = self.secrets(secrets)?;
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

    fn secrets(&self, secrets: &Secrets) -> Result<Vec<Flag>> {
        let range = [&*self.change.commit, "--not", &self.change.base, "--"];
        let messages = self.repo.run(["rev-list", "--format=%B"].into_iter().chain(range))?;
        let mut flags =
            Vec::from_iter(self.new_secrets(secrets, "a commit message", &messages, ""));
        for file in &self.diff.files {
            let texts = self.diff.texts(file)?;
            let new = if file.old.is_none() {
                format!("{}\n{}", file.name, texts.new)
            } else {
                texts.new
            };
            flags.extend(self.new_secrets(secrets, &secrets.mask(&file.name), &new, &texts.old));
        }
        Ok(flags)
    }

    /// What the base has already, in any file, is no secret of this change's.
    fn new_secrets(&self, secrets: &Secrets, place: &str, new: &str, old: &str) -> Option<Flag> {
        let is_known = |value: &str| {
            let search = ["grep", "--quiet", "--text", "-F", "-f", "-", &self.change.base, "--"];
            old.contains(value) || (!value.contains('\n') && self.repo.feed(search, value).is_ok())
        };
        let found =
            secrets.find(new).into_iter().find(|found| !is_known(&new[found.place.clone()]))?;
        Some(Flag::new(FlagKind::Secret, vec![place.into()], format!("it has {}", found.what)))
    }
}
