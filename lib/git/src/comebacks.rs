//! Finding a line that a merge has brought back, though one side had removed it.
//!
//! No diff has shown such a line as new. It may be another task's, which has since been cancelled.

use crate::tree::{lines, words_and_path};
use crate::{Applied, Git};
use anyhow::Result;
use std::collections::HashMap;
use std::path::PathBuf;

impl Git {
    /// Whether `repaired` has done so in any file in which `merge` conflicts.
    pub fn repair_brings_back_a_line(&self, merge: &Applied, repaired: &str) -> Result<bool> {
        let mut files = HashMap::<PathBuf, [Vec<u8>; 3]>::new();
        for (words, path) in merge.unmerged.split(|&byte| byte == 0).filter_map(words_and_path) {
            if let Some(stage) =
                ["1", "2", "3"].iter().position(|stage| words.last() == Some(stage))
            {
                files.entry(path).or_default()[stage] = self.blob(words[1])?;
            }
        }
        let entries = self.entries(repaired)?;
        for (path, versions) in files {
            if brings_back_a_line(&versions, &self.content(entries.get(&path))?) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether `merged` has done so in any file that both sides change, as `merge=union` does.
    pub(crate) fn merge_brings_back_a_line(
        &self,
        [before, ours, theirs]: [&str; 3],
        merged: &str,
    ) -> Result<bool> {
        let (ours, theirs) = (self.differences(before, ours)?, self.differences(before, theirs)?);
        let entries = self.entries(merged)?;
        for (path, our) in &ours {
            let Some(their) = theirs.get(path).filter(|their| their.new != our.new) else {
                continue;
            };
            let [base, ours, theirs, result] =
                [our.old.as_ref(), our.new.as_ref(), their.new.as_ref(), entries.get(path)]
                    .map(|entry| self.content(entry));
            if brings_back_a_line(&[base?, ours?, theirs?], &result?) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// Whether `result` has a line of the base more often than both sides' changes together give.
fn brings_back_a_line([base, ours, theirs]: &[Vec<u8>; 3], result: &[u8]) -> bool {
    let mut spare = HashMap::<&[u8], i64>::new();
    lines(base).for_each(|line| *spare.entry(line).or_default() -= 1);
    for line in lines(ours).chain(lines(theirs)) {
        spare.entry(line).and_modify(|count| *count += 1);
    }
    lines(result)
        .filter_map(|line| {
            spare.get_mut(line).map(|count| {
                *count -= 1;
                *count
            })
        })
        .any(|left| left < 0)
}
