//! Conflicts, and the markers that keep them open.
//!
//! Git writes markers only into text that both sides have edited. kb writes them for every other
//! kind too, so the files alone tell whether a conflict has been settled.

use crate::Git;
use crate::tree::{Entry, is_binary, lines, words_and_path};
use anyhow::Result;
use regex_lite::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

/// They follow the markers, and end the name of a file that had to make way for a folder.
const LABELS: [&str; 2] = ["kb-ours", "kb-theirs"];
const MARKER: &str = "^(<+ kb-ours|>+ kb-theirs)";
/// A submodule can hold no markers, so a file with this ending stands beside it.
const BESIDE_SUBMODULE: &str = ".kb-conflict";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Conflict {
    /// In git's words, such as `contents`, `binary`, `modify/delete` or `file/directory`.
    pub kind: String,
    pub paths: Vec<String>,
}

impl Conflict {
    /// Each path of any of them, once and in order.
    pub fn paths_of(conflicts: &[Self]) -> Vec<String> {
        let paths = conflicts.iter().flat_map(|conflict| conflict.paths.clone());
        Vec::from_iter(BTreeSet::from_iter(paths))
    }

    /// Those records of [`Applied::unmerged`] that are for a path of `conflicts`.
    pub fn sides_of(conflicts: &[Self], unmerged: &[u8]) -> Vec<u8> {
        let paths = Self::paths_of(conflicts);
        let is_wanted = |record: &&[u8]| {
            let record = String::from_utf8_lossy(record);
            let path = record.trim_end_matches('\0').split_once('\t').map(|(_, path)| path);
            paths.iter().any(|wanted| Some(wanted.as_str()) == path)
        };
        unmerged.split_inclusive(|&byte| byte == 0).filter(is_wanted).flatten().copied().collect()
    }
}

/// What comes of applying a change.
#[derive(Default)]
pub struct Applied {
    /// Each conflict has markers in it.
    pub tree: String,
    pub conflicts: Vec<Conflict>,
    /// The sides of those conflicts, as `git update-index -z --index-info` reads them.
    pub unmerged: Vec<u8>,
}

/// What `git merge-tree -z` prints.
pub(crate) struct Report {
    pub tree: String,
    /// For each path: its base, ours and theirs.
    unmerged: BTreeMap<PathBuf, [Option<Entry>; 3]>,
    conflicts: Vec<Conflict>,
}

impl Report {
    pub fn read(output: &[u8]) -> Option<Self> {
        let text = |field: &[u8]| String::from_utf8_lossy(field).into_owned();
        let mut fields = output.split(|&byte| byte == 0);
        let tree = text(fields.next().filter(|tree| !tree.is_empty())?);
        let mut unmerged = BTreeMap::<_, [_; 3]>::new();
        for record in fields.by_ref().take_while(|record| !record.is_empty()) {
            let (words, path) = words_and_path(record)?;
            let [mode, id, stage] = words[..] else { return None };
            let side = stage.parse::<usize>().ok()?.checked_sub(1)?;
            *unmerged.entry(path).or_default().get_mut(side)? =
                Some(Entry { mode: mode.into(), id: id.into() });
        }
        // Each message is a count, that many paths, its type and its words.
        let mut conflicts = Vec::<Conflict>::new();
        while let Some(count) = fields.next().and_then(|count| text(count).parse().ok()) {
            let paths: Vec<_> = fields.by_ref().take(count).map(text).collect();
            let (kind, _words) = (text(fields.next()?), fields.next()?);
            if let Some(kind) = kind.strip_prefix("CONFLICT")
                && conflicts.iter().all(|earlier| earlier.paths != paths)
            {
                conflicts.push(Conflict { kind: kind.trim_matches([' ', '(', ')']).into(), paths });
            }
        }
        (unmerged.is_empty() == conflicts.is_empty()).then_some(Self { tree, unmerged, conflicts })
    }

    pub fn conflict_count(&self) -> usize {
        self.conflicts.len()
    }

    pub fn is_clean(&self) -> bool {
        self.unmerged.is_empty()
    }
}

/// Gives every conflict its markers. Git has labelled its own with the ids in `sides`.
pub(crate) fn mark(git: &Git, report: Report, sides: [&str; 2]) -> Result<Applied> {
    let relabelled =
        |text: &[u8]| replaced(&replaced(text, sides[0], LABELS[0]), sides[1], LABELS[1]);
    let mut conflicts = report.conflicts;
    for path in conflicts.iter_mut().flat_map(|conflict| &mut conflict.paths) {
        *path = String::from_utf8_lossy(&relabelled(path.as_bytes())).into();
    }
    let merged = git.entries(&report.tree)?;
    let (mut edits, mut unmerged) = (Vec::new(), Vec::new());
    for (old_path, stages) in &report.unmerged {
        let mut path =
            PathBuf::from(OsString::from_vec(relabelled(old_path.as_os_str().as_bytes())));
        let Some(entry) = merged.get(old_path) else { continue };
        let removal = Entry { mode: "0".into(), id: "0".repeat(entry.id.len()) };
        if entry.is_submodule() {
            let link = path.to_string_lossy().into_owned();
            path.as_mut_os_string().push(BESIDE_SUBMODULE);
            let its_own = conflicts.iter_mut().filter(|conflict| conflict.paths.contains(&link));
            its_own.for_each(|conflict| conflict.paths.push(path.to_string_lossy().into()));
        } else {
            edits.extend(index_record(&removal, 0, old_path));
            unmerged.extend(index_record(&removal, 0, &path));
            for (stage, side) in (1..).zip(stages) {
                unmerged.extend(side.iter().flat_map(|side| index_record(side, stage, &path)));
            }
        }
        let mut content = relabelled(&git.content(Some(entry))?);
        if !entry.is_file() || !has_markers(&content) {
            content = both_sides(git, &stages[1], &stages[2])?;
        }
        let id = git.feed(["hash-object", "-w", "--no-filters", "--stdin"], content)?;
        let mode = if entry.is_file() { &entry.mode } else { "100644" };
        edits.extend(index_record(&Entry { mode: mode.into(), id }, 0, &path));
    }
    git.run(["read-tree", &report.tree])?;
    git.feed(["update-index", "-z", "--index-info"], edits)?;
    Ok(Applied { tree: git.run(["write-tree"])?, conflicts, unmerged })
}

pub(crate) fn index_record(entry: &Entry, stage: u8, path: &Path) -> Vec<u8> {
    let head = format!("{} {} {stage}\t", entry.mode, entry.id);
    [head.as_bytes(), path.as_os_str().as_bytes(), b"\0"].concat()
}

fn replaced(mut text: &[u8], old: &str, new: &str) -> Vec<u8> {
    let mut result = Vec::new();
    while let Some(at) = text.windows(old.len()).position(|part| part == old.as_bytes()) {
        result.extend([&text[..at], new.as_bytes()].concat());
        text = &text[at + old.len()..];
    }
    [&result, text].concat()
}

/// A side that is text stands between the markers. Any other is named on its marker's line.
fn both_sides(git: &Git, ours: &Option<Entry>, theirs: &Option<Entry>) -> Result<Vec<u8>> {
    let describe = |side: &Option<Entry>| -> Result<(String, Vec<u8>)> {
        let mut content = git.content(side.as_ref())?;
        let note = match side {
            None => " (no such file)".into(),
            Some(link) if link.is_submodule() => format!(" (a submodule at {})", link.id),
            Some(link) if !link.is_file() => format!(" (a symbolic link, blob {})", link.id),
            Some(file) if is_binary(&content) => format!(" (a binary file, blob {})", file.id),
            Some(_) => {
                content.extend(content.last().is_some_and(|&end| end != b'\n').then_some(b'\n'));
                return Ok((String::new(), content));
            }
        };
        Ok((note, Vec::new()))
    };
    let ((our_note, ours), (their_note, theirs)) = (describe(ours)?, describe(theirs)?);
    let first = format!("<<<<<<< {}{our_note}\n", LABELS[0]);
    let last = format!(">>>>>>> {}{their_note}\n", LABELS[1]);
    Ok([first.as_bytes(), &ours, b"=======\n", &theirs, last.as_bytes()].concat())
}

/// Whether it has a marker of kb's.
fn has_markers(content: &[u8]) -> bool {
    let marker = Regex::new(MARKER).expect("a valid pattern");
    lines(content).any(|line| marker.is_match(&String::from_utf8_lossy(line)))
}

impl Git {
    /// Those of `known` that `commit` has not settled. Markers that were moved to another file count too.
    ///
    /// `on_disk` reads a working file, since a filter such as Git LFS hides markers from the commit.
    pub fn open_conflicts(
        &self,
        known: &[Conflict],
        base: &str,
        commit: &str,
        on_disk: impl Fn(&str) -> Vec<u8>,
    ) -> Result<Vec<Conflict>> {
        if known.is_empty() {
            return Ok(Vec::new());
        }
        let found = self.files_matching(MARKER, commit)?;
        let mut marked = &found - &self.files_matching(MARKER, base)?;
        // `git checkout --merge` writes them again, under git's own labels.
        let remade =
            &self.files_matching("^<<<<<<< ", commit)? - &self.files_matching("^<<<<<<< ", base)?;
        let is_open = |path: &String| {
            found.contains(path) || remade.contains(path) || has_markers(&on_disk(path))
        };
        marked.extend(Conflict::paths_of(known).into_iter().filter(is_open));

        let mut open = Vec::<Conflict>::new();
        for conflict in known {
            if conflict.paths.iter().any(|path| marked.contains(path)) && !open.contains(conflict) {
                open.push(conflict.clone());
            }
        }
        let listed = Conflict::paths_of(&open);
        let others = marked.into_iter().filter(|path| !listed.contains(path));
        open.extend(others.map(|path| Conflict { kind: "contents".into(), paths: vec![path] }));
        Ok(open)
    }

    fn files_matching(&self, pattern: &str, commit: &str) -> Result<BTreeSet<String>> {
        let flags = ["-l", "-z", "-a", "-E", "--no-color", "--no-textconv", "-e", pattern, commit];
        let mut output = self.output(["grep"].into_iter().chain(flags))?;
        // It exits with 1 if nothing matches.
        if output.status.code() != Some(1) {
            output = crate::command::checked(output)?;
        }
        let listing = String::from_utf8_lossy(&output.stdout);
        let paths = listing.split('\0').filter_map(|name| Some(name.split_once(':')?.1.into()));
        Ok(paths.collect())
    }
}
