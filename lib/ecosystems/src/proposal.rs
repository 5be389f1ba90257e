//! Working out a project's `setup` and check from its own files.

use crate::table::{Ecosystem, Step};
use anyhow::Result;
use kb_board::{Argv, Patterns};
use kb_git::{Entry, Git};
use regex_lite::Regex;
use serde_json::Value;
use std::collections::BTreeMap;
use std::path::PathBuf;

const LONGEST_FILE: usize = 16 << 20;

pub struct Proposal {
    pub ecosystem: &'static str,
    pub setup: Option<Argv>,
    pub verify: Argv,
}

struct Project<'a> {
    repo: &'a Git,
    files: BTreeMap<PathBuf, Entry>,
}

/// Each way to check this commit that kb knows, the likeliest first.
pub fn proposals(repo: &Git, commit: &str) -> Result<Vec<Proposal>> {
    let project = Project { repo, files: repo.entries(commit)? };
    Ok(crate::all().iter().filter_map(|ecosystem| project.propose(ecosystem)).collect())
}

impl Project<'_> {
    fn propose(&self, ecosystem: &'static Ecosystem) -> Option<Proposal> {
        ecosystem.when.as_ref().filter(|condition| self.has(condition))?;
        let check = ecosystem.verify.iter().find_map(|step| self.lines(step).pop())?;
        let setup = Vec::from_iter(ecosystem.setup.iter().flat_map(|step| self.lines(step)));
        Some(Proposal {
            ecosystem: &ecosystem.name,
            setup: command(&setup.join(" && ")),
            verify: command(&check)?,
        })
    }

    fn lines(&self, step: &Step) -> Vec<String> {
        if !step.conditions.iter().all(|condition| self.has(condition)) {
            return Vec::new();
        }
        let Some(patterns) = &step.each else { return vec![step.run.clone()] };
        let quoted = self.matching(patterns).filter_map(|(name, _)| shlex::try_quote(name).ok());
        quoted.map(|name| format!("{} {name}", step.run)).collect()
    }

    fn matching(&self, patterns: &str) -> impl Iterator<Item = (&str, &Entry)> {
        let anchored = String::from_iter(patterns.split_whitespace().map(|one| format!(" /{one}")));
        let patterns = Patterns::of(&anchored);
        let named = self.files.iter().filter_map(|(path, entry)| Some((path.to_str()?, entry)));
        named.filter(move |(name, _)| patterns.matches(name))
    }

    fn has(&self, condition: &str) -> bool {
        if let Some(opposite) = condition.strip_prefix('!') {
            return !self.has(opposite);
        }
        if let Some((files, pattern)) = condition.split_once(" ~ ") {
            let pattern = Regex::new(pattern).expect("a valid pattern");
            return self.matching(files).any(|(_, entry)| pattern.is_match(&self.text(entry)));
        }
        if let Some((files, keys)) = condition.split_once(" : ") {
            return self.matching(files).any(|(_, entry)| has_key(&self.text(entry), keys));
        }
        self.matching(condition).next().is_some()
    }

    fn text(&self, entry: &Entry) -> String {
        let bytes =
            self.repo.blobs([entry]).and_then(|blobs| blobs.read(Some(entry), LONGEST_FILE));
        String::from_utf8_lossy(&bytes.unwrap_or_default()).trim_start_matches('\u{feff}').into()
    }
}

fn has_key(text: &str, keys: &str) -> bool {
    let read: Option<Value> = serde_json::from_str(text).ok().or_else(|| toml::from_str(text).ok());
    let pointers = keys.split(' ').map(|key| format!("/{}", key.replace('.', "/")));
    read.is_some_and(|value| pointers.into_iter().any(|pointer| value.pointer(&pointer).is_some()))
}

/// A shell reads the line only if it has several commands.
fn command(line: &str) -> Option<Argv> {
    let script = || ["sh", "-c", line].map(String::from).into();
    Argv::new(if line.contains(" && ") { script() } else { shlex::split(line)? }).ok()
}
