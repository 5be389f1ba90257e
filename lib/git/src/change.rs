//! A change is two trees, and one function applies it to a third.
//!
//! History plays no part in that, since whoever made the change could have rewritten it.

use crate::Git;
use crate::command::complaint;
use crate::conflict::{self, Applied, Report, index_record};
use anyhow::{Context, Result, bail};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::fs;
use std::path::{Component, Path};
use tempfile::TempDir;

/// The files before and after. Each is named by a commit that has them.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Change {
    pub base: String,
    pub commit: String,
}

impl Change {
    pub fn new(base: &str, commit: &str) -> Self {
        Self { base: base.into(), commit: commit.into() }
    }
}

impl Git {
    /// `onto + (after - before)`. In a conflict, "ours" is the change and "theirs" is `onto`.
    /// What a merge driver could settle only by bringing back a removed line is a conflict too.
    pub fn apply(&self, change: &Change, onto: &str) -> Result<Applied> {
        self.apply_with_attributes_of(onto, change, onto)
    }

    /// As [`Git::apply`], but what a merge driver would settle is left as a conflict.
    pub fn apply_with_no_drivers(&self, change: &Change, onto: &str) -> Result<Applied> {
        self.apply_with_attributes_of(&self.empty_tree()?, change, onto)
    }

    pub fn empty_tree(&self) -> Result<String> {
        self.run(["hash-object", "-t", "tree", "/dev/null"])
    }

    fn apply_with_attributes_of(
        &self,
        steering: &str,
        change: &Change,
        onto: &str,
    ) -> Result<Applied> {
        let [before, after, onto] = self.whole_trees([&change.base, &change.commit, onto])?;
        let clean = |tree: String| Ok(Applied { tree, ..Applied::default() });
        if before == onto || after == onto {
            return clean(after);
        }
        if before == after {
            return clean(onto);
        }

        let (git, attributes) = self.with_attributes_of(steering)?;
        let before = git.with_shared_additions(before, [&after, &onto])?;
        let root = git.scaffold(&before, None)?;
        let (ours, theirs) =
            (git.scaffold(&after, Some(&root))?, git.scaffold(&onto, Some(&root))?);
        // A merge driver expects the target as its first side, and a worker expects its own there.
        let first = git.merge_scaffolds(&theirs, &ours)?;
        let has_attributes = fs::read_dir(attributes.path().join("files"))?.next().is_some();
        if has_attributes && git.merge_brings_back_a_line([&before, &after, &onto], &first.tree)? {
            let plain = self.apply_with_no_drivers(change, &onto)?;
            if plain.conflicts.len() > first.conflict_count() {
                return Ok(plain);
            }
        }
        if first.is_clean() {
            return clean(first.tree);
        }
        let second = git.merge_scaffolds(&ours, &theirs)?;
        conflict::mark(&git, if second.is_clean() { first } else { second }, [&ours, &theirs])
    }

    /// `before`, with each file that both sides add alike. Git could otherwise take that for the new
    /// name of a file that one side deletes, and would drop the other's edit of it with no conflict.
    fn with_shared_additions(&self, before: String, sides: [&str; 2]) -> Result<String> {
        let (ours, theirs) =
            (self.differences(&before, sides[0])?, self.differences(&before, sides[1])?);
        let mut shared = Vec::new();
        for (path, added) in &ours {
            if added.old.is_none() && theirs.get(path) == Some(added) {
                shared.extend(added.new.iter().flat_map(|entry| index_record(entry, 0, path)));
            }
        }
        if shared.is_empty() {
            return Ok(before);
        }
        self.run(["read-tree", &before])?;
        self.feed(["update-index", "-z", "--index-info"], shared)?;
        self.run(["write-tree"])
    }

    /// Some versions of git merge a missing tree as if it were empty, so every object is looked up first.
    fn whole_trees(&self, names: [&str; 3]) -> Result<[String; 3]> {
        let read = || {
            let trees = names.map(|name| format!("{name}^{{tree}}"));
            let listing = self.run(["rev-parse".to_owned()].into_iter().chain(trees))?;
            let walk = ["rev-list", "--objects", "--quiet", "--missing=allow-promisor"];
            self.run(walk.into_iter().chain(listing.lines()).chain(["--"]))?;
            let trees = Vec::from_iter(listing.lines().map(String::from));
            <[String; 3]>::try_from(trees).ok().context("git named other trees")
        };
        read().with_context(|| format!("{} lacks a part of the change", self.dir.display()))
    }

    /// This repository, in a folder that has only the tree's `.gitattributes`, which steer a merge.
    pub(crate) fn with_attributes_of(&self, tree: &str) -> Result<(Self, TempDir)> {
        let folder = tempfile::tempdir()?;
        let files = folder.path().join("files");
        fs::create_dir(&files)?;
        let is_wanted = |path: &Path| {
            path.ends_with(".gitattributes")
                && path.components().all(|part| matches!(part, Component::Normal(_)))
        };
        for (path, entry) in self.entries(tree)? {
            if entry.is_file() && is_wanted(&path) {
                let file = files.join(path);
                fs::create_dir_all(file.parent().unwrap_or(&files))?;
                fs::write(file, self.blob(&entry.id)?)?;
            }
        }
        let mut git = self.writing()?.with_index(folder.path().join("index"));
        (git.git_dir, git.dir) = (Some(self.common_dir()?), files);
        Ok((git, folder))
    }

    /// A commit that only carries a tree to `git merge-tree`.
    fn scaffold(&self, tree: &str, parent: Option<&str>) -> Result<String> {
        let parent = parent.map(|id| format!("parent {id}\n")).unwrap_or_default();
        let by = "kb <kb@localhost> 0 +0000";
        let text = format!("tree {tree}\n{parent}author {by}\ncommitter {by}\n\nScaffold\n");
        self.feed(["hash-object", "-w", "-t", "commit", "--stdin"], text)
    }

    fn merge_scaffolds(&self, first: &str, second: &str) -> Result<Report> {
        // A guess that a folder was renamed would put files where no diff has shown them.
        let git = self.with(["merge.directoryRenames=false", "merge.conflictStyle=merge"]);
        let output = git.output(["merge-tree", "--write-tree", "-z", first, second])?;
        match (output.status.code(), Report::read(&output.stdout)) {
            (Some(0), Some(report)) if report.is_clean() => Ok(report),
            (Some(1), Some(report)) if !report.is_clean() => Ok(report),
            _ => bail!("git cannot apply the change: {}", complaint(&output)),
        }
    }
}
