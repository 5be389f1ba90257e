//! Bringing a person's checkout along when its branch moves.
//!
//! kb holds git's own lock on the index throughout, so the person cannot commit
//! between the branch's move and the files'. It works on a copy of the index, and
//! writes only files that are as the old commit has them.

use crate::files::{is_newly_made, stamp};
use crate::git::Git;
use crate::if_exists;
use anyhow::Result;
use kb_board::{Hindrance, Obstacle, Watch, text};
use kb_git::command::{checked, complaint, paths_in};
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// Files in the git directory, each of which shows that something is half done.
const UNDER_WAY: [&str; 5] =
    ["MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "sequencer", "rebase-apply"];
const LOCK: &str = "index.lock";
const COPY: &str = "kb-index";

pub struct Follower<'a> {
    checkout: &'a Path,
    branch: &'a str,
    from: &'a str,
    to: &'a str,
    git_dir: PathBuf,
    /// With the copy of the index.
    git: Git,
    has_lock: bool,
    changes: Vec<FileChange>,
}

struct FileChange {
    path: PathBuf,
    is_new: bool,
    /// Its mode and its id in the new commit, as `git update-index` reads them.
    entry: String,
}

/// What kb's lock holds, so that it can be told from git's.
fn signature(to: &str) -> String {
    format!("kb is bringing this checkout to {to}\n")
}

fn git_dir_of(checkout: &Path) -> Result<PathBuf> {
    Ok(Git::workspace(checkout).run(["rev-parse", "--absolute-git-dir"])?.into())
}

impl<'a> Follower<'a> {
    pub fn begin(checkout: &'a Path, branch: &'a str, from: &'a str, to: &'a str) -> Result<Self> {
        let git_dir = git_dir_of(checkout)?;
        let git = Git::workspace(checkout).with_index(git_dir.join(COPY));
        let mut follower =
            Self { checkout, branch, from, to, git_dir, git, has_lock: false, changes: Vec::new() };

        let mut lock = tempfile::NamedTempFile::new_in(&follower.git_dir)?;
        lock.write_all(signature(to).as_bytes())?;
        lock.as_file().sync_all()?;
        let lock = lock.persist_noclobber(follower.git_dir.join(LOCK));
        follower.has_lock = is_newly_made(lock.map_err(|lost| lost.error))?;
        if !follower.has_lock {
            return Err(follower.hindrance("another git command holds its index.lock".into(), &[]));
        }

        follower.copy_index()?;
        // It exits with 1 if a file has been edited.
        follower.git.output([
            "update-index",
            "-q",
            "--ignore-submodules",
            "--unmerged",
            "--refresh",
        ])?;
        follower.changes = follower.read_changes()?;
        Ok(follower)
    }

    /// Removes the lock of a follower that was killed on its way to `to`.
    pub fn unlock(checkout: &Path, to: &str) -> Result<()> {
        Ok(crate::git::locks::remove_if_marked(&git_dir_of(checkout)?.join(LOCK), &signature(to))?)
    }

    /// Git tells a file that changed just as the index was written by the index's own time.
    fn copy_index(&self) -> Result<()> {
        let [index, copy] = ["index", COPY].map(|name| self.git_dir.join(name));
        if_exists(fs::remove_file(copy.with_extension("lock")))?;
        if_exists(fs::remove_file(&copy))?;
        if let Some(found) = if_exists(index.metadata())? {
            fs::copy(index, &copy)?;
            File::options().write(true).open(copy)?.set_modified(found.modified()?)?;
        }
        Ok(())
    }

    fn read_changes(&self) -> Result<Vec<FileChange>> {
        let ask =
            ["diff-tree", "-r", "--raw", "--no-renames", "--no-abbrev", "-z", self.from, self.to];
        let fields = paths_in(&checked(self.git.output(ask)?)?.stdout);
        let read = |pair: &[PathBuf]| {
            let [_, mode, _, id, status] = pair[0].to_str()?.split(' ').collect::<Vec<_>>()[..]
            else {
                return None;
            };
            Some(FileChange {
                path: pair[1].clone(),
                is_new: status == "A",
                entry: format!("{mode} {id}\t"),
            })
        };
        Ok(fields.chunks_exact(2).filter_map(read).collect())
    }

    pub fn refuse_any_loss(&self) -> Result<()> {
        if UNDER_WAY.iter().any(|name| self.git_dir.join(name).exists()) {
            return Err(self.hindrance(
                "a merge or the like is under way there; finish or abort it".into(),
                &[],
            ));
        }
        let edited = self.edited()?;
        if !edited.is_empty() {
            let names: Vec<_> = edited.iter().map(|change| change.path.display()).collect();
            let why = format!(
                "landing would overwrite your changes to {}; commit, stash or move them",
                text::listed(&names, 10)
            );
            return Err(self.hindrance(why, &edited));
        }
        let trial = self.git.output(["read-tree", "--dry-run", "-m", "-u", self.from, self.to])?;
        if !trial.status.success() {
            let why = format!("its files cannot follow: {}", text::head(&complaint(&trial), 600));
            return Err(self.hindrance(why, &[]));
        }
        Ok(())
    }

    /// The changes whose place on disk is not as the old commit has it. Git itself
    /// would overwrite an ignored file, and bring back a deleted one.
    fn edited(&self) -> Result<Vec<&FileChange>> {
        let ask = [
            "diff-index",
            "--name-only",
            "--no-renames",
            "--ignore-submodules",
            "-z",
            self.from,
            "--",
        ];
        let differing: BTreeSet<_> = self.git.paths(ask)?.into_iter().collect();
        let tracked: BTreeSet<_> = self
            .changes
            .iter()
            .filter(|change| !change.is_new)
            .map(|change| &*change.path)
            .collect();
        let is_edited = |change: &&FileChange| {
            let is_file = |path: &Path| {
                self.checkout.join(path).symlink_metadata().is_ok_and(|found| !found.is_dir())
            };
            let is_blocked = || {
                change
                    .path
                    .ancestors()
                    .skip(1)
                    .any(|above| is_file(above) && !tracked.contains(above))
                    || self.has_untracked(&change.path, &tracked)
            };
            differing.contains(&change.path) || (change.is_new && is_blocked())
        };
        Ok(self.changes.iter().filter(is_edited).collect())
    }

    fn has_untracked(&self, path: &Path, tracked: &BTreeSet<&Path>) -> bool {
        let on_disk = self.checkout.join(path);
        match on_disk.symlink_metadata() {
            Ok(found) if found.is_dir() => on_disk.read_dir().is_ok_and(|entries| {
                entries
                    .flatten()
                    .any(|entry| self.has_untracked(&path.join(entry.file_name()), tracked))
            }),
            Ok(_) => !tracked.contains(path),
            Err(_) => false,
        }
    }

    /// For after the branch has moved. A file that is not as the old commit has it is left
    /// alone: a killed follower has written it, or the person has just saved it.
    pub fn follow(self) -> Result<()> {
        let mut left_alone = Vec::new();
        for change in self.edited()? {
            let file = self.checkout.join(&change.path);
            match file.symlink_metadata() {
                // Git was killed between making it and filling it.
                Ok(found)
                    if found.is_file() && found.len() == 0 && !self.is_to_be_empty(change)? =>
                {
                    fs::remove_file(file)?
                }
                Ok(_) => left_alone.extend([
                    change.entry.as_bytes(),
                    change.path.as_os_str().as_bytes(),
                    b"\0",
                ]),
                Err(_) => {}
            }
        }
        if !left_alone.is_empty() {
            self.git.feed(["update-index", "-z", "--index-info"], left_alone.concat())?;
            self.git.output(["update-index", "-q", "--ignore-submodules", "--refresh"])?;
        }
        self.git.run(["read-tree", "-m", "-u", self.from, self.to])?;
        self.sync()?;
        Ok(fs::rename(self.git_dir.join(COPY), self.git_dir.join("index"))?)
    }

    fn is_to_be_empty(&self, change: &FileChange) -> Result<bool> {
        Ok(change.entry.contains(&self.git.run(["hash-object", "--no-filters", "/dev/null"])?))
    }

    /// Git syncs neither, and a power cut would leave the person with empty files and a torn index.
    fn sync(&self) -> Result<()> {
        let files = self.changes.iter().map(|change| self.checkout.join(&change.path));
        for file in files.chain([self.git_dir.join(COPY)]) {
            if file.symlink_metadata().is_ok_and(|found| found.is_file()) {
                File::open(file)?.sync_all()?;
            }
        }
        Ok(())
    }

    fn hindrance(&self, why: String, edited: &[&FileChange]) -> anyhow::Error {
        // Our own lock is about to go, which is no news.
        let own =
            ["index", "HEAD"].into_iter().chain(UNDER_WAY).chain((!self.has_lock).then_some(LOCK));
        let edited = edited.iter().take(200).map(|change| self.checkout.join(&change.path));
        let mut files: Vec<_> = own.map(|name| self.git_dir.join(name)).collect();
        for path in edited {
            // A file may stand where a folder is needed.
            files.extend(path.ancestors().skip(1).find(|above| above.is_file()).map(Into::into));
            files.push(path);
        }
        files.retain(|file| file.to_str().is_some());
        let reason =
            format!("{} is checked out in {}, and {why}", self.branch, self.checkout.display());
        Hindrance {
            obstacle: Obstacle::Checkout,
            reason,
            watch: Watch { stamp: stamp(&files), files },
        }
        .into()
    }
}

impl Drop for Follower<'_> {
    fn drop(&mut self) {
        if self.has_lock {
            _ = fs::remove_file(self.git_dir.join(COPY));
            _ = fs::remove_file(self.git_dir.join(LOCK));
            _ = File::open(&self.git_dir).and_then(|folder| folder.sync_all());
        }
    }
}
