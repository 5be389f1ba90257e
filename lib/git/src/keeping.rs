//! Adding objects to a repository in which `git gc --prune=now` may be running.
//!
//! That would delete any object which no ref holds yet. So new objects are made in a temporary
//! folder. They enter the repository as a pack with a `.keep` file, which goes once a ref holds them.

use crate::Git;
use crate::command::quoted;
use anyhow::Result;
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Seek;
use std::path::Path;
use std::sync::{MutexGuard, PoisonError};

/// Git's own `gc.autoPackLimit`. With more, each lookup of an object slows down.
const MOST_PACKS: usize = 50;
const STORE_TRIES: u32 = 6;
const FEW_OBJECTS: usize = 200;

impl Git {
    /// For commands that make objects. Only this value and its clones see them, until [`Git::keep`].
    pub fn writing(&self) -> Result<Self> {
        let Some(unkept) = &self.unkept else { return Ok(self.clone()) };
        let folder = match unkept.get() {
            Some(folder) => folder,
            None => {
                let new = tempfile::tempdir()?;
                unkept.get_or_init(|| new)
            }
        };
        Ok(self.with_variables([
            ("GIT_OBJECT_DIRECTORY", folder.path().into()),
            ("GIT_ALTERNATE_OBJECT_DIRECTORIES", quoted(&self.common_dir()?.join("objects"))),
        ]))
    }

    /// The repository without the objects that wait to be kept. Whatever adds objects to it must use
    /// this, since git does not store an object that it can already see.
    pub(crate) fn stored(&self) -> Self {
        let mut repo = self.clone();
        repo.unkept = None;
        repo
    }

    /// Names a ref, or a commit that a ref holds, so that [`Git::keep`] need not look at every ref.
    pub fn note_held(&self, name: &str) {
        self.held().insert(name.into());
    }

    fn held(&self) -> MutexGuard<'_, BTreeSet<String>> {
        self.held.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Sets a ref below `refs/kb/` to `commit`, with all that it needs. It fails if anything is missing.
    pub fn keep(&self, name: &str, commit: &str) -> Result<()> {
        self.keep_with(name, commit, &self.unheld_objects(commit)?)?;
        self.note_held(commit);
        Ok(())
    }

    /// Lists at least all that `commit` needs and no ref holds. It fails if any of that is missing.
    ///
    /// To look at every ref takes long where there are thousands, and to store a few objects
    /// twice does no harm. So it first looks only at HEAD and at what is known to be held.
    pub(crate) fn unheld_objects(&self, commit: &str) -> Result<String> {
        let held = self.held().clone();
        if held.contains(commit) {
            return Ok(String::new());
        }
        let list = ["rev-list", "--objects", "--no-object-names", "--missing=allow-promisor"];
        let few = format!("--max-count={FEW_OBJECTS}");
        let near = [&few, commit, "--ignore-missing", "--not", "HEAD"];
        let words = list.into_iter().chain(near).chain(held.iter().map(String::as_str));
        match self.run(words.chain(["--"])) {
            Ok(listing) if listing.lines().count() < FEW_OBJECTS => Ok(listing),
            _ => self.run(list.into_iter().chain([commit, "--not", "--all", "--"])),
        }
    }

    /// As [`Git::keep`], for a caller that knows which objects no ref holds. `unheld` has one id on each line.
    pub fn keep_with(&self, name: &str, commit: &str, unheld: &str) -> Result<()> {
        let repo = self.stored();
        if unheld.is_empty() {
            return repo.set_own_ref(name, commit);
        }
        let objects = format!("{unheld}\n{}\n", self.unique_blob()?);
        let pack = self.feed_to_file(&["pack-objects", "--quiet", "--stdout"], &objects)?;
        let stored = repo.store_kept(pack)?;
        let result = repo.set_own_ref(name, commit);
        let packs = self.common_dir()?.join("objects/pack");
        if let Some((_, id)) = stored.split_once('\t') {
            _ = fs::remove_file(packs.join(format!("pack-{id}.keep")));
        }
        // It is only for speed.
        _ = repo.join_small_packs(&packs);
        result
    }

    /// Git names a pack by its content, and this makes sure that the name is new. A repack loses all
    /// the objects of a pack that it has listed already, if that pack then gains a `.keep` file.
    fn unique_blob(&self) -> Result<String> {
        let text = format!("kb's pack {:016x}\n", getrandom::u64()?);
        self.writing()?.with(["core.fsync=none"]).feed(["hash-object", "-w", "--stdin"], text)
    }

    /// A prune also deletes the temporary files of a pack that is being stored, so that is tried again.
    fn store_kept(&self, mut pack: File) -> Result<String> {
        let mut store = || {
            pack.rewind()?;
            self.feed_file(["index-pack", "--stdin", "--keep=kb"], pack.try_clone()?)
        };
        for _ in 1..STORE_TRIES {
            if let Ok(stored) = store() {
                return Ok(stored);
            }
        }
        store()
    }

    /// No object is dropped. Older gits do this wrong in a partial clone, and in one that borrows objects.
    fn join_small_packs(&self, packs: &Path) -> Result<()> {
        let files: Vec<_> = fs::read_dir(packs)?.flatten().map(|entry| entry.path()).collect();
        let count = |kind: &str| {
            files.iter().filter(|file| file.extension().is_some_and(|end| end == kind)).count()
        };
        let is_plain = count("promisor") == 0 && !packs.with_file_name("info/alternates").exists();
        if is_plain && count("pack") - count("keep").min(count("pack")) >= MOST_PACKS {
            let lock = File::open(packs)?;
            lock.try_lock()?;
            self.run(["repack", "-d", "-q", "-n", "--geometric=2", "--no-write-bitmap-index"])?;
        }
        Ok(())
    }
}

#[cfg(test)]
fn run_script(folder: &Path, script: &str) {
    let mut shell = std::process::Command::new("sh");
    shell.args(["-ec", script]).current_dir(folder).envs(crate::KB_IDENTITY);
    assert!(shell.env("GIT_CONFIG_GLOBAL", "/dev/null").status().unwrap().success());
}

#[test]
fn a_fetch_stores_an_object_that_also_waits_to_be_kept() {
    let folder = tempfile::tempdir().unwrap();
    let script = "git init -qb main theirs; git -C theirs commit -q --allow-empty -m first; git clone -q theirs ours
                  cd theirs; echo same >file; git add file; git commit -qm second";
    run_script(folder.path(), script);

    let ours = Git::repository(&folder.path().join("ours")).unwrap();
    let blob = ours.writing().unwrap().feed(["hash-object", "-w", "--stdin"], "same\n").unwrap();
    ours.fetch_branch("origin", "main").unwrap();
    assert!(Git::at(&ours.dir).succeeds(["cat-file", "-e", &blob]).unwrap());
}

#[test]
fn objects_that_are_kept_again_during_a_repack_stay() {
    let folder = tempfile::tempdir().unwrap();
    let sh = |script: &str| run_script(folder.path(), script);
    sh("git init -qb main .; git commit -q --allow-empty -m first");
    let new_repo = || Git::repository(folder.path()).unwrap();
    let repo = new_repo();
    let commit = repo.commit_tree(&repo.tree_of("HEAD").unwrap(), &["HEAD"], "second").unwrap();
    repo.keep("refs/kb/one", &commit).unwrap();

    // The repack has listed the packs. It copies them while the next ref is being set.
    sh(r#"mkdir bin; mkfifo listed go over
          printf '#!/bin/sh\n: >listed; cat go; exec %s "$@"' "$(git --exec-path)/git" >bin/git
          printf '#!/bin/sh\nrm $0; : >go; cat over' >.git/hooks/reference-transaction
          chmod +x bin/git .git/hooks/reference-transaction
          { GIT_EXEC_PATH=$PWD/bin git repack -adqn || :; true >over; } &
          cat listed"#);
    new_repo().keep("refs/kb/two", &commit).unwrap();
    sh("git fsck --no-dangling");
}
