//! What a change takes back of other people's work, which reached the target after its task began.

use crate::diff::{Diff, File};
use anyhow::Result;
use kb_board::{Flag, FlagKind, text};
use kb_git::{Change, Git};
use std::collections::HashSet;

/// `first_base` is what the task began with, and `start` is the commit of the target that it now builds on.
pub fn undone(repo: &Git, change: &Change, first_base: &str, start: &str) -> Result<Vec<Flag>> {
    if first_base == change.base || repo.commit(first_base).is_none() {
        return Ok(Vec::new());
    }
    let own = Diff::read(repo, change)?;
    let paths = HashSet::<_>::from_iter(own.files.iter().map(|file| &file.path));
    let is_shared = |file: &File| paths.contains(&file.path);
    let arrived = Diff::of_some(repo, &Change::new(first_base, &change.base), is_shared)?;
    // The rest of what has arrived is the work of parents, which has not landed.
    let on_target = Diff::of_some(repo, &Change::new(first_base, start), is_shared)?;
    if arrived.files.is_empty() {
        return Ok(Vec::new());
    }
    let mut moved = HashSet::new();
    for file in &own.files {
        moved.extend(own.texts(file)?.added().into_iter().map(String::from));
    }

    let mut flags = Vec::new();
    for file in &own.files {
        let same = |other: &&File| other.path == file.path;
        let (Some(theirs), Some(landed)) =
            (arrived.files.iter().find(same), on_target.files.iter().find(same))
        else {
            continue;
        };
        let (our_texts, their_texts, landed_texts) =
            (own.texts(file)?, arrived.texts(theirs)?, on_target.texts(landed)?);
        let mut removed = in_all([our_texts.removed(), their_texts.added(), landed_texts.added()]);
        removed.retain(|line| !moved.contains(*line));
        let restored = in_all([our_texts.added(), their_texts.removed(), landed_texts.removed()]);
        let is_renamed = own
            .files
            .iter()
            .any(|other| other.new.is_some() && other.new == file.old && other.path != file.path);
        let is_whole = our_texts.is_binary() || file.new == theirs.old;
        let detail = match (removed.first(), restored.first()) {
            _ if is_whole
                && theirs.new == landed.new
                && !is_renamed
                && (removed.is_empty() || our_texts.is_binary()) =>
            {
                "it replaces a file that the target has changed since the task began".into()
            }
            _ if our_texts.is_binary() => continue,
            (Some(line), _) => format!(
                "it removes what the target has gained since the task began: {}",
                text::head(line, 80)
            ),
            (_, Some(line)) => format!(
                "it puts back what the target has dropped since the task began: {}",
                text::head(line, 80)
            ),
            (None, None) => continue,
        };
        flags.push(Flag::new(FlagKind::UndoesTarget, vec![file.name.clone()], detail));
    }
    Ok(flags)
}

/// Lines of mere punctuation belong to nobody.
fn in_all([mut first, second, third]: [Vec<&str>; 3]) -> Vec<&str> {
    let others = [second, third].map(HashSet::<_>::from_iter);
    first.retain(|line| {
        line.contains(char::is_alphanumeric) && others.iter().all(|lines| lines.contains(line))
    });
    first
}
