//! Reading a directory's files into a tree object, without changing any of them.
//!
//! Every file is read again, into an index of kb's own. So nothing that a worker
//! did to the real index or to its settings can hide a change, and its
//! `index.lock` is no bar. Whatever still differs at the end is named as left out.

use crate::command::{checked, complaint, paths_in};
use crate::submodules::Submodule;
use crate::{Git, Rules};
use anyhow::Result;
use bytesize::ByteSize;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use tempfile::TempDir;

const DISTRUST: [&str; 4] = [
    "core.ignoreStat=false",
    "core.untrackedCache=false",
    "core.sparseCheckout=false",
    "index.sparse=false",
];

/// What to read.
#[derive(Clone, Copy)]
pub struct Reading<'a> {
    pub git: &'a Git,
    /// With these, nothing in the git directory of `git` but its index has a say.
    pub rules: Option<&'a Rules>,
    /// Whether the index of `git` is the directory's own.
    pub has_index: bool,
    pub head: &'a str,
    /// Where the task started, and the user's repository, if they have this one.
    pub base: Option<&'a str>,
    pub repo: Option<&'a Git>,
    /// Paths that stay out, with all below them.
    pub never: &'a [PathBuf],
    /// The most bytes of new and changed files to take.
    pub budget: Option<u64>,
}

#[derive(Default)]
pub struct Files {
    pub tree: String,
    /// Each file that is neither ignored nor in the tree as it is on disk, with the reason.
    pub left_out: BTreeMap<PathBuf, String>,
    pub submodule_commits: Vec<SubmoduleCommit>,
    /// The index that holds `tree`, in a directory that goes with it.
    pub staging: Option<(Git, TempDir)>,
}

/// A commit that the tree names, and that the user's copy of the submodule needs.
pub struct SubmoduleCommit {
    pub from: Git,
    pub to: Git,
    pub commit: String,
    /// Where the task started in it.
    pub base: Option<String>,
}

struct Reader<'a> {
    reading: Reading<'a>,
    staging: Git,
    /// The same index, for comparing: a filter that fails then only makes its file differ.
    comparing: Git,
    /// Submodules, and files that a sparse checkout has left off the disk.
    passed_over: BTreeSet<PathBuf>,
    files: Files,
}

pub fn read(reading: Reading) -> Result<Files> {
    let git = reading.git.with(DISTRUST);
    let (staging, spare) = match reading.rules {
        Some(rules) => git.neutral(rules)?,
        None => git.with_new_index()?,
    };
    let required =
        staging.run(["config", "--name-only", "--get-regexp", r"^filter\..*\.required$"]);
    let comparing =
        staging.with(required.unwrap_or_default().lines().map(|name| format!("{name}=false")));
    let mut reader = Reader {
        reading,
        staging,
        comparing,
        passed_over: BTreeSet::new(),
        files: Files::default(),
    };
    reader.staging.run(["read-tree", reading.head])?;
    let staged = reader.follow_index()?;
    reader.read_submodules()?;
    reader.read_changes(staged)?;
    let tree = reader.staging.run(["write-tree"])?;
    Ok(Files { tree, staging: Some((reader.staging, spare)), ..reader.files })
}

impl Reader<'_> {
    fn on_disk(&self, path: &Path) -> PathBuf {
        self.staging.dir.join(path)
    }

    fn remove(&self, paths: &[PathBuf]) -> Result<()> {
        self.staging.feed_paths(&["update-index", "--force-remove", "-z", "--stdin"], paths)
    }

    fn link(&self, path: &Path, commit: &str) -> Result<()> {
        let mut entry = std::ffi::OsString::from(format!("160000 {commit}\t"));
        entry.push(path);
        self.staging.feed_paths(&["update-index", "-z", "--index-info"], &[entry.into()])
    }

    /// Takes from the real index only which files are tracked. Returns those that
    /// HEAD lacks, which count even if they are ignored.
    fn follow_index(&mut self) -> Result<Vec<PathBuf>> {
        let Reading { git, head, has_index, never, .. } = self.reading;
        if !never.is_empty() {
            let mut list = self.staging.command(["--literal-pathspecs", "ls-files", "-z", "--"]);
            self.remove(&paths_in(&checked(list.args(never).output()?)?.stdout))?;
        }
        if !has_index || !git.git_path("index")?.exists() {
            return Ok(Vec::new());
        }
        // A torn index says nothing.
        let staged = |filter| {
            let ask =
                ["diff-index", "--cached", "--no-renames", "--name-only", "-z", filter, head, "--"];
            git.paths(ask).unwrap_or_default()
        };
        let mut untracked = staged("--diff-filter=D");
        untracked.retain(|path| !self.on_disk(path).is_dir());
        self.remove(&untracked)?;
        if git.run(["config", "--bool", "core.sparseCheckout"]).is_ok_and(|value| value == "true") {
            let entries = git.run(["ls-files", "-t", "-z"])?;
            let skipped = entries.split('\0').filter_map(|entry| entry.strip_prefix("S "));
            let absent = skipped.map(PathBuf::from).filter(|path| !self.on_disk(path).exists());
            self.passed_over = absent.collect();
        }
        let mut added = staged("--diff-filter=A");
        added.retain(|path| {
            self.on_disk(path).symlink_metadata().is_ok_and(|found| !found.is_dir())
        });
        Ok(added)
    }

    fn read_submodules(&mut self) -> Result<()> {
        let submodules = Submodule::all(&self.staging);
        for submodule in &submodules {
            if let Some(inner) = submodule.open(&self.staging) {
                let commit = self.read_submodule(submodule, inner)?;
                self.link(&submodule.path, &commit)?;
                self.passed_over.insert(submodule.path.clone());
            }
        }
        let entries = self.staging.run(["ls-files", "--stage", "-z"])?;
        let links = entries.split('\0').filter(|entry| entry.starts_with("160000"));
        for path in links.filter_map(|entry| Some(PathBuf::from(entry.split_once('\t')?.1))) {
            let has_files =
                self.on_disk(&path).read_dir().is_ok_and(|mut all| all.next().is_some());
            if !has_files || self.passed_over.contains(&path) {
                continue;
            }
            if submodules.iter().any(|submodule| submodule.path == path) {
                let why = "it has files, but is a submodule that is not checked out";
                self.files.left_out.insert(path, why.into());
            } else {
                // `git add` made a link to a repository that nobody else has.
                self.remove(&[path])?;
            }
        }
        Ok(())
    }

    /// Returns a commit of the submodule that has its files as they are.
    fn read_submodule(&mut self, submodule: &Submodule, inner: Git) -> Result<String> {
        let head = inner.base(None)?;
        let base = self.reading.base.and_then(|base| submodule.commit_in(&self.staging, base));
        let source = self.reading.repo.and_then(|repo| submodule.source(repo));
        let files = read(Reading {
            git: &inner,
            rules: None,
            has_index: true,
            head: &head,
            base: base.as_deref(),
            repo: source.as_ref(),
            never: &[],
            budget: self.reading.budget,
        })?;
        let below = |path: PathBuf| submodule.path.join(path);
        self.files
            .left_out
            .extend(files.left_out.into_iter().map(|(path, why)| (below(path), why)));
        self.files.submodule_commits.extend(files.submodule_commits);

        let commit = if files.tree == inner.tree_of(&head)? {
            head
        } else {
            inner.commit_tree(&files.tree, &[&head], "Commit what a task's worker left")?
        };
        if Some(&commit) == base.as_ref() {
            return Ok(commit);
        }
        let on_a_remote = ["for-each-ref", "--count=1", "--contains", &commit, "refs/remotes"];
        if let Some(to) = source {
            self.files.submodule_commits.push(SubmoduleCommit {
                from: inner,
                to,
                commit: commit.clone(),
                base,
            });
        } else if inner.run(on_a_remote)?.is_empty() {
            let why = "the repository has no copy of this submodule to take its new commits";
            self.files.left_out.insert(submodule.path.clone(), why.into());
        }
        Ok(commit)
    }

    fn read_changes(&mut self, staged: Vec<PathBuf>) -> Result<()> {
        // No entry has a time or a size yet, so this reads every file.
        self.comparing.run(["update-index", "-q", "--ignore-submodules", "--refresh"])?;
        self.remove(&self.differing("--diff-filter=D")?)?;
        let mut changed: BTreeSet<_> = self.untracked()?.into_iter().collect();
        changed.extend(self.differing("--diff-filter=d")?);
        changed.extend(staged.into_iter().filter(|path| self.is_wanted(path)));
        if changed.is_empty() {
            return Ok(());
        }
        let fitting = self.within_budget(changed);
        self.add(&fitting);
        for path in [self.untracked()?, self.differing("--diff-filter=d")?].concat() {
            self.files.left_out.entry(path).or_insert("git will not take it".into());
        }
        Ok(())
    }

    fn is_wanted(&self, path: &Path) -> bool {
        !self.passed_over.contains(path)
            && !self.reading.never.iter().any(|never| path.starts_with(never))
    }

    fn differing(&self, filter: &str) -> Result<Vec<PathBuf>> {
        let ask = ["diff-files", "--name-only", "--ignore-submodules=dirty", "-z", filter];
        Ok(self.comparing.paths(ask)?.into_iter().filter(|path| self.is_wanted(path)).collect())
    }

    /// Git lists the files of a repository inside only while the index has something
    /// below it. So each gets a stand-in entry for as long as this takes.
    fn untracked(&mut self) -> Result<Vec<PathBuf>> {
        let mut stand_ins = Vec::new();
        loop {
            let output = checked(self.staging.output([
                "ls-files",
                "--others",
                "--exclude-standard",
                "-z",
            ])?)?;
            let mut paths = paths_in(&output.stdout);
            paths.retain(|path| self.is_wanted(path));
            let is_repository =
                |path: &&PathBuf| path.as_os_str().as_encoded_bytes().ends_with(b"/");
            let entry_for = |dir: &PathBuf| dir.join(".kb-stand-in");
            let new: Vec<_> = paths
                .iter()
                .filter(is_repository)
                .filter(|dir| !stand_ins.contains(&entry_for(dir)))
                .collect();
            if new.is_empty() {
                if !output.stderr.is_empty() {
                    self.files.left_out.insert(".".into(), complaint(&output));
                }
                self.remove(&stand_ins)?;
                return Ok(paths);
            }
            for dir in new {
                self.link(&entry_for(dir), self.reading.head)?;
                stand_ins.push(entry_for(dir));
            }
        }
    }

    /// The smallest come first, so that one huge file costs only itself.
    fn within_budget(&mut self, paths: BTreeSet<PathBuf>) -> Vec<PathBuf> {
        let Some(budget) = self.reading.budget else { return paths.into_iter().collect() };
        let size =
            |path: &Path| self.on_disk(path).symlink_metadata().map_or(0, |found| found.len());
        let mut by_size: Vec<_> = paths.into_iter().map(|path| (size(&path), path)).collect();
        by_size.sort();
        let mut total = 0u64;
        let mut fitting = Vec::new();
        for (size, path) in by_size {
            total = total.saturating_add(size);
            if total <= budget {
                fitting.push(path);
            } else {
                let why = format!(
                    "its {} would pass max_snapshot ({})",
                    ByteSize(size),
                    ByteSize(budget)
                );
                self.files.left_out.insert(path, why);
            }
        }
        fitting.sort();
        fitting
    }

    /// One file that git refuses fails a whole command, so the list is halved until it stands alone.
    fn add(&mut self, paths: &[PathBuf]) {
        let add = ["update-index", "--add", "--replace", "-z", "--stdin"];
        match (self.staging.feed_paths(&add, paths), paths) {
            (Ok(()), _) => {}
            (Err(why), [path]) => _ = self.files.left_out.insert(path.clone(), format!("{why:#}")),
            (Err(_), _) => {
                let (first, second) = paths.split_at(paths.len() / 2);
                self.add(first);
                self.add(second);
            }
        }
    }
}
