//! What is particular to a `clone:`: a repository of its own, which reads the
//! user's objects and has copies of their refs, settings and hooks.

mod refs;
mod settings;

use super::command::{copy, stdout};
use super::{Git, Record};
use crate::if_exists;
use anyhow::Result;
use kb_board::TaskId;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

pub use refs::{own_commits, replace_refs};

/// The clone at `path`, unless a worker has removed its `.git` or put another in its place.
pub fn open(path: &Path) -> Option<Git> {
    let clone = Git::workspace(path);
    let is_ours = path.join(".git").join(settings::FILE).is_file() && clone.common_dir().is_ok();
    is_ours.then_some(clone)
}

/// Gives `path` a new `.git`, whose HEAD is the task's branch at `head`. It touches no other file.
pub fn create(
    repo: &Git,
    path: &Path,
    task: TaskId,
    record: &mut Record,
    head: &str,
) -> Result<Git> {
    let git_dir = path.join(".git");
    if git_dir.symlink_metadata().is_ok() {
        fs::rename(&git_dir, path.with_extension(format!("git-{}", crate::linux::now().wall.0)))?;
    }
    let clone = init(repo, path, &record.branch)?;
    refresh(repo, &clone, task, record)?;
    clone.run(["update-ref", "-m", "kb: start of the task", "HEAD", head])?;
    Ok(clone)
}

/// An empty repository, on `branch`.
pub fn init(repo: &Git, path: &Path, branch: &str) -> Result<Git> {
    let format = format!("--object-format={}", repo.run(["rev-parse", "--show-object-format"])?);
    let mut init = Git::at(Path::new("/")).command(["init", "--quiet", "--template=", &format]);
    init.env("GIT_DEFAULT_REF_FORMAT", "files").arg("--initial-branch").arg(branch);
    stdout(init.arg(path).output()?)?;
    let clone = Git::workspace(path);
    clone.run(["config", "include.path", settings::FILE])?;
    Ok(clone)
}

/// Shows the clone the repository as that is now.
pub fn refresh(repo: &Git, clone: &Git, task: TaskId, record: &mut Record) -> Result<()> {
    share(repo, clone, record)?;
    refs::mirror(repo, clone, task, record)
}

/// Gives the clone the repository's objects, hooks, ignore rules and settings.
pub fn share(repo: &Git, clone: &Git, record: &Record) -> Result<()> {
    let theirs = repo.common_dir()?;
    let ours = clone.dir.join(".git");
    let objects = repo.git_path("objects")?;
    fs::write(
        ours.join("objects/info/alternates"),
        [objects.as_os_str().as_bytes(), b"\n"].concat(),
    )?;
    for name in ["hooks", "info/exclude", "info/attributes", "shallow"] {
        if theirs.join(name).exists() {
            copy(&theirs.join(name).canonicalize()?, &ours.join(name))?;
        }
    }
    fs::create_dir_all(ours.join("hooks"))?;
    ignore_copies(&ours, record)?;
    settings::copy(repo, clone)
}

/// So that a worker's `git add --all` passes over them too.
pub fn ignore_copies(git_dir: &Path, record: &Record) -> Result<()> {
    fs::create_dir_all(git_dir.join("info"))?;
    let file = git_dir.join("info/exclude");
    let mut rules = if_exists(fs::read(&file))?.unwrap_or_default();
    for path in &record.copied {
        let escaped = |c: char| if "\\*?[ ".contains(c) { format!("\\{c}") } else { c.into() };
        let rule =
            format!("\n/{}\n", path.to_string_lossy().chars().map(escaped).collect::<String>());
        if !rules.windows(rule.len()).any(|known| known == rule.as_bytes()) {
            rules.extend(rule.bytes());
        }
    }
    Ok(fs::write(file, rules)?)
}

/// Git LFS reads the repository's store by itself, but writes to the clone's.
pub fn return_large_files(repo: &Git, clone: &Git) -> Result<()> {
    let [from, to] = [clone.common_dir()?, repo.common_dir()?].map(|dir| dir.join("lfs/objects"));
    copy_missing(&from, &to)
}

/// Each file appears whole or not at all.
fn copy_missing(from: &Path, to: &Path) -> Result<()> {
    for entry in if_exists(fs::read_dir(from))?.into_iter().flatten() {
        let entry = entry?;
        let target = to.join(entry.file_name());
        if entry.file_type()?.is_dir() {
            copy_missing(&entry.path(), &target)?;
        } else if !target.exists() {
            fs::create_dir_all(to)?;
            let draft = tempfile::NamedTempFile::new_in(to)?;
            fs::copy(entry.path(), &draft)?;
            draft.as_file().sync_all()?;
            draft.persist(target)?;
        }
    }
    Ok(())
}
