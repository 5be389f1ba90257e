//! The last look before a branch moves: is the step from one tree to the next just this change?
//!
//! It does no merge, so a fault in [`Git::apply`] or in its caller cannot hide from it.

use crate::command::checked;
use crate::tree::{Difference, line_set, lines};
use crate::{Change, Git};
use anyhow::Result;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

impl Git {
    /// The paths at which the step from `from` to `to` does more than `change`, or less.
    pub fn departures(&self, change: &Change, from: &str, to: &str) -> Result<Vec<PathBuf>> {
        let wanted = self.differences(&change.base, &change.commit)?;
        let others = self.differences(&change.base, from)?;
        let made = self.differences(from, to)?;
        // Where one side may have renamed a file that the other edits, the edit follows it.
        let shared = || wanted.iter().filter_map(|(path, ours)| Some((ours, others.get(path)?)));
        let we_rename = shared().any(|(ours, _)| ours.new.is_none());
        let we_add =
            wanted.iter().any(|(path, ours)| ours.old.is_none() && others.get(path) != Some(ours));
        let they_rename = shared().any(|(_, theirs)| theirs.new.is_none());

        let mut departures = Vec::new();
        let mut blended = Vec::new();
        for path in BTreeSet::from_iter(wanted.keys().chain(made.keys())) {
            match (wanted.get(path), others.get(path), made.get(path)) {
                (Some(ours), None, Some(step)) if step == ours => {}
                (Some(ours), None, Some(_)) if ours.old.is_none() && we_rename => {}
                (Some(_), Some(_), None) => {}
                (Some(ours), Some(_), Some(step))
                    if ours.new.is_none() && step.new.is_none() && we_add => {}
                (Some(ours), Some(theirs), Some(step)) if ours != theirs => {
                    blended.push((path, step))
                }
                (None, Some(theirs), Some(step)) if theirs.old.is_none() && they_rename => {
                    blended.push((path, step))
                }
                _ => departures.push(path.clone()),
            }
        }
        if blended.is_empty() {
            return Ok(departures);
        }
        let (attributes, _folder) = self.with_attributes_of(from)?;
        let flags = [
            "-r",
            "-p",
            "-U0",
            "--text",
            "--no-renames",
            "--histogram",
            "--ignore-submodules=none",
        ];
        let ask = ["diff-tree"].into_iter().chain(flags).chain([&*change.base, &change.commit]);
        let patch = checked(self.output(ask)?)?.stdout;
        for (path, step) in blended {
            if !self.has_only_lines_of(&patch, step)? && !attributes.has_merge_driver(path)? {
                departures.push(path.clone());
            }
        }
        Ok(departures)
    }

    /// A driver, such as `union`, may write any line.
    fn has_merge_driver(&self, path: &Path) -> Result<bool> {
        let ask = ["check-attr", "-z", "merge", "--"].map(Path::new).into_iter().chain([path]);
        Ok(match self.run(ask)?.split('\0').nth(2) {
            Some("unspecified") => self.succeeds(["config", "merge.default"])?,
            value => !matches!(value, Some("set" | "unset" | "text" | "binary")),
        })
    }

    /// Whether the patch adds each line that the file gains, and removes each that it loses.
    fn has_only_lines_of(&self, patch: &[u8], step: &Difference) -> Result<bool> {
        let (old, new) = (self.content(step.old.as_ref())?, self.content(step.new.as_ref())?);
        let (old, new) = (line_set(&old), line_set(&new));
        let (mut gained, mut lost) = (&new - &old, &old - &new);
        for line in lines(patch) {
            match line {
                [b'+', added @ ..] => _ = gained.remove(added),
                [b'-', removed @ ..] => _ = lost.remove(removed),
                _ => {}
            }
        }
        Ok(gained.is_empty() && lost.is_empty())
    }
}
