//! A clone's copies of the repository's branches, tags and remote branches.

use super::git_dir;
use crate::git::keep::Keep;
use crate::git::{Git, Record};
use anyhow::Result;
use kb_board::TaskId;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// In the clone's `.git`: the refs that it was last given, as in `packed-refs`.
const GIVEN: &str = "kb-refs";

struct Ref {
    name: String,
    id: String,
    /// The commit that it leads to, if it leads to one.
    commit: Option<String>,
    is_tag_object: bool,
    /// The ref that it stands for, as `origin/HEAD` does.
    target: Option<String>,
}

fn list(git: &Git) -> Result<Vec<Ref>> {
    list_under(git, &["refs/heads", "refs/tags", "refs/remotes"])
}

fn list_under(git: &Git, folders: &[&str]) -> Result<Vec<Ref>> {
    let format =
        "--format=%(refname) %(objectname) %(objecttype) %(*objectname) %(*objecttype) %(symref)";
    let listing = git.run(["for-each-ref", format].iter().chain(folders))?;
    let read = |line: &str| {
        let [name, id, kind, tagged, tagged_kind, target] = line.split(' ').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let commit =
            [(id, kind), (tagged, tagged_kind)].into_iter().find(|(_, kind)| *kind == "commit");
        Some(Ref {
            name: name.into(),
            id: id.into(),
            commit: commit.map(|(id, _)| id.into()),
            is_tag_object: kind == "tag",
            target: (!target.is_empty()).then(|| target.into()),
        })
    };
    Ok(listing.lines().filter_map(read).collect())
}

/// Each name, with the id that it was given.
fn given(clone: &Git) -> Result<Option<BTreeMap<String, String>>> {
    Ok(git_dir(&clone.dir)?.read(GIVEN)?.map(|listing| {
        let listing = String::from_utf8_lossy(&listing);
        let lines = listing.lines().filter_map(|line| line.split_once(' '));
        lines.map(|(id, name)| (name.into(), id.into())).collect()
    }))
}

/// The task's own branch, and any that a worker made, stay as they are.
pub fn mirror(repo: &Git, clone: &Git, task: TaskId, record: &mut Record) -> Result<()> {
    let own = format!("refs/heads/{}", record.branch);
    let (links, refs): (Vec<_>, Vec<_>) = list(repo)?
        .into_iter()
        .filter(|found| found.name != own && found.commit.is_some())
        .partition(|found| found.target.is_some());
    let holder = hold(repo, clone, task, &refs)?;
    if !record.borrowed.contains(&holder) {
        record.borrowed.push(holder);
    }
    let tags: String = refs
        .iter()
        .filter(|found| found.is_tag_object)
        .map(|tag| format!("{}\n", tag.id))
        .collect();
    if !tags.is_empty() {
        // No commit can hold a tag's own object, so the clone gets copies.
        clone.feed(["pack-objects", "--quiet", ".git/objects/pack/pack"], tags)?;
    }

    let git_dir = git_dir(&clone.dir)?;
    let listing: String =
        refs.iter().map(|found| format!("{} {}\n", found.id, found.name)).collect();
    match given(clone)? {
        Some(before) => update(clone, &before, &refs)?,
        // One file, however many refs there are.
        None => git_dir.write("packed-refs", &listing)?,
    }
    for Ref { name, target, .. } in links {
        clone.run(["symbolic-ref", &name, &target.unwrap_or_default()])?;
    }
    Ok(git_dir.write(GIVEN, listing)?)
}

/// For a clone with no work of its own: its refs become the repository's, and HEAD is `branch` at `commit`.
pub fn replace_refs(repo: &Git, clone: &Git, branch: &str, commit: &str) -> Result<()> {
    let own = format!("refs/heads/{branch}");
    let others =
        list(repo)?.into_iter().filter(|found| found.name != own && found.commit.is_some());
    let listing: String = others.map(|found| format!("{} {}\n", found.id, found.name)).collect();
    let git_dir = git_dir(&clone.dir)?;
    git_dir.remove("refs")?;
    git_dir.make_folder("refs/heads")?;
    git_dir.write("packed-refs", format!("{listing}{commit} {own}\n"))?;
    Ok(git_dir.write("HEAD", format!("ref: {own}\n"))?)
}

/// Keeps the refs' commits from the repository's `git gc`, whatever becomes of the refs there.
fn hold(repo: &Git, clone: &Git, task: TaskId, refs: &[Ref]) -> Result<String> {
    let commits: BTreeSet<_> = refs.iter().flat_map(|found| &found.commit).collect();
    let parents: String = commits.iter().map(|commit| format!("parent {commit}\n")).collect();
    let empty = repo.writing()?.feed(["hash-object", "-w", "-t", "tree", "--stdin"], "")?;
    let (by, subject) = ("kb <kb@localhost> 0 +0000", holders_subject(&clone.dir));
    let text = format!("tree {empty}\n{parents}author {by}\ncommitter {by}\n\n{subject}\n");
    let commit = repo.writing()?.feed(["hash-object", "-w", "-t", "commit", "--stdin"], text)?;
    let name = Keep::Borrowed.name(task, &commit);
    repo.keep_with(&name, &commit, &format!("{commit}\n{empty}"))?;
    Ok(name)
}

/// The clone's path keeps its holders apart from those for a task of the same id on another board.
fn holders_subject(clone: &Path) -> String {
    format!("What {} borrows", clone.display())
}

/// The refs that were made for these clones. A record lacks those of a checkout that failed.
pub fn holders(repo: &Git, clones: impl Iterator<Item = PathBuf>) -> Result<Vec<String>> {
    let subjects: BTreeSet<_> = clones.map(|clone| holders_subject(&clone)).collect();
    let folder = format!("refs/kb/{}", Keep::Borrowed);
    let listing = repo.run(["for-each-ref", "--format=%(refname) %(subject)", &folder])?;
    let found = listing.lines().filter_map(|line| line.split_once(' '));
    Ok(found
        .filter(|(_, subject)| subjects.contains(*subject))
        .map(|(name, _)| name.into())
        .collect())
}

fn update(clone: &Git, before: &BTreeMap<String, String>, refs: &[Ref]) -> Result<()> {
    let present: BTreeMap<_, _> = list(clone)?.into_iter().map(|own| (own.name, own.id)).collect();
    let wanted: BTreeSet<_> = refs.iter().map(|found| &found.name).collect();
    let gone: Vec<_> = before
        .iter()
        .filter(|&(name, id)| !wanted.contains(name) && present.get(name) == Some(id))
        .map(|(name, _)| name)
        .collect();
    let moved: Vec<_> =
        refs.iter().filter(|found| present.get(&found.name) != Some(&found.id)).collect();

    // A worker may have been left on one of them, and its files must still match its HEAD.
    if let Some(head) = clone.head_ref()
        && (gone.contains(&&head) || moved.iter().any(|found| found.name == head))
        && let Some(commit) = present.get(&head)
    {
        clone.run(["update-ref", "--no-deref", "HEAD", commit])?;
    }
    let apply = |lines: String| {
        clone.feed(["update-ref", "-m", "kb: from the repository", "--stdin"], lines)
    };
    apply(gone.iter().map(|name| format!("delete {name}\n")).collect())?;
    // Git cannot hold `a/b` beside a worker's own `a`.
    let is_inside = |inner: &str, outer: &str| {
        inner.strip_prefix(outer).is_some_and(|rest| rest.starts_with('/'))
    };
    let workers: Vec<_> =
        present.keys().filter(|name| !wanted.contains(name) && !gone.contains(name)).collect();
    let fits = |name: &str| !workers.iter().any(|own| is_inside(own, name) || is_inside(name, own));
    let moves = moved.iter().filter(|found| fits(&found.name));
    apply(moves.map(|found| format!("update {} {}\n", found.name, found.id)).collect()).map(drop)
}

/// What a worker has on branches, tags and in the stash, beyond what the clone was given.
/// That includes the work of the children that it has delegated to, whose repository is this clone.
pub fn own_commits(clone: &Git) -> Result<BTreeSet<String>> {
    let given = given(clone)?.unwrap_or_default();
    let refs = list_under(clone, &["refs/heads", "refs/tags", "refs/kb/work", "refs/kb/salvage"])?;
    let is_own = |found: &Ref| given.get(&found.name) != Some(&found.id);
    let mut commits: BTreeSet<_> =
        refs.into_iter().filter(is_own).flat_map(|own| own.commit).collect();
    if clone.commit("refs/stash").is_some() {
        commits.extend(
            clone.run(["rev-list", "--walk-reflogs", "refs/stash", "--"])?.lines().map(Into::into),
        );
    }
    Ok(commits)
}
