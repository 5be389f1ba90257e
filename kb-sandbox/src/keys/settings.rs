//! The user's files that a worker reads, and the copies of them that have no secrets.

use super::assignments::{self, Assignment};
use super::replaced;
use crate::job::Job;
use anyhow::Result;
use kb_board::names_variable;
use kb_host::sandbox::{Mount, Mounts};
use kb_host::{Secrets, read_plain};
use regex_lite::{Captures, Regex, escape};
use std::path::{Path, PathBuf};
use tempfile::TempDir;

const LONGEST: usize = 1 << 20;

struct File {
    /// Its path in the sandbox.
    at: PathBuf,
    original: String,
    text: String,
}

pub struct Settings {
    files: Vec<File>,
    /// It is searched for keys, but never for an address, since a worker can write it.
    pub login: String,
}

fn text_of(path: &Path) -> Option<String> {
    Some(String::from_utf8_lossy(&read_plain(path, LONGEST).ok()?).into())
}

impl Settings {
    pub fn of(job: &Job) -> Self {
        let is_prose = |path: &&PathBuf| path.extension().is_some_and(|end| end == "md");
        let read = |path: &PathBuf| {
            let text = text_of(&job.users_own(path))?;
            Some(File { at: crate::job::expanded(path), original: text.clone(), text })
        };
        let files = job.sandbox.needs.read.iter().filter(|path| !is_prose(path)).filter_map(read);
        let login = job.login_file().and_then(|file| text_of(&file));
        Self { files: files.collect(), login: login.unwrap_or_default() }
    }

    pub(super) fn texts(&self) -> impl Iterator<Item = &str> {
        self.files.iter().map(|file| &*file.original)
    }

    /// The text of the file at this path of the sandbox, which is empty if the user has none.
    pub(super) fn text_mut(&mut self, at: PathBuf) -> &mut String {
        let place = self.files.iter().position(|file| file.at == at).unwrap_or_else(|| {
            self.files.push(File { at, original: String::new(), text: String::new() });
            self.files.len() - 1
        });
        &mut self.files[place].text
    }

    /// Only where it is the whole of a value.
    pub(super) fn replace_value(&mut self, old: &str, new: &str) {
        let pattern = format!(r#"([:=]\s*["']?){}(["'\s,}}]|$)"#, escape(old));
        let Ok(pattern) = Regex::new(&pattern) else { return };
        for file in &mut self.files {
            let with_new = |found: &Captures| format!("{}{new}{}", &found[1], &found[2]);
            file.text = pattern.replace_all(&file.text, with_new).into();
        }
    }

    pub(super) fn replace_everywhere(&mut self, pairs: &[(String, String)]) {
        self.files.iter_mut().for_each(|file| file.text = replaced(&file.text, pairs));
    }

    /// Masks each variable whose name says that it is a secret, unless it has a stand-in or `passed` names it.
    pub(super) fn withhold_other_secrets(
        &mut self,
        injected: &[(String, String)],
        passed: &[String],
    ) {
        let withheld = |one: Assignment| {
            let name =
                one.path.last().filter(|name| **name == name.to_uppercase() && one.has_value())?;
            let is_withheld = !passed.iter().any(|pattern| names_variable(pattern, name))
                && !injected.iter().any(|(_, stand_in)| one.value.contains(stand_in))
                && one.value.parse::<u64>().is_err();
            // The second form is the one that JSON has it in.
            let forms = [one.value.clone(), one.value.replace('\\', r"\\").replace('"', "\\\"")];
            is_withheld.then(|| forms.map(|value| (name.clone(), value)))
        };
        for file in &mut self.files {
            let secrets = assignments::all(&file.text).into_iter().filter_map(withheld).flatten();
            file.text = Secrets::default().with_named(secrets).mask_values(&file.text);
        }
    }

    /// Puts a copy in the place of each file that has changed. The copies can go once the sandbox is made.
    pub fn mount(&self, mounts: &mut Mounts) -> Result<Option<TempDir>> {
        let changed = Vec::from_iter(self.files.iter().filter(|file| file.text != file.original));
        if changed.is_empty() {
            return Ok(None);
        }
        let folder = tempfile::tempdir()?;
        for (number, file) in changed.into_iter().enumerate() {
            let copy = folder.path().join(number.to_string());
            std::fs::write(&copy, &file.text)?;
            mounts.replace(&file.at, Mount::Read(copy));
        }
        Ok(Some(folder))
    }
}
