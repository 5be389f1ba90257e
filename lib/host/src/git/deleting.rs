//! Deleting refs in the user's repository.
//!
//! Git takes a lock for each ref, and one for `packed-refs`, and leaves them all empty. So kb first
//! notes which it is about to take. If its git is killed, the next deletion knows them by that note.

use super::{Git, locks};
use crate::{JsonFile, if_exists};
use anyhow::Result;
use kb_git::command::{checked, file_with};
use std::collections::BTreeMap;

/// In the repository's git directory, while kb deletes refs.
const NOTE: &str = "kb-deleting";

/// Deletes all of these refs or none. It fails if one is no longer at the commit that is given for it.
pub(super) fn delete_refs(repo: &Git, refs: &BTreeMap<String, Option<String>>) -> Result<()> {
    if refs.is_empty() {
        return Ok(());
    }
    let _lock = repo.lock()?;
    let top = repo.common_dir()?;
    let note = JsonFile::<Vec<String>>::at(top.join(NOTE));
    if let Some(noted) = if_exists(note.path().metadata())? {
        let names = note.read()?.unwrap_or_default();
        locks::remove_if_taken_at(names.iter().map(|name| top.join(name)), noted.modified()?)?;
    }
    let shared = ["packed-refs.new", "packed-refs.lock"].map(String::from);
    note.write_synced(&refs.keys().map(|name| format!("{name}.lock")).chain(shared).collect())?;

    let line = |(name, commit): (_, &Option<String>)| match commit {
        Some(commit) => format!("delete {name} {commit}\n"),
        None => format!("delete {name}\n"),
    };
    let lines = file_with(String::from_iter(refs.iter().map(line)).as_bytes())?;
    let output = repo.command(["update-ref", "--no-deref", "--stdin"]).stdin(lines).output()?;
    if output.status.code().is_some() {
        note.remove()?;
    }
    checked(output).map(drop)
}
