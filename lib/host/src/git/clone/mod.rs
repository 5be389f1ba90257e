//! A clone is a repository of its own, which reads the
//! user's objects and has copies of their refs, settings and hooks.

mod large_files;
mod refs;
mod settings;

use super::{Git, Record};
use crate::Beneath;
use anyhow::Result;
use kb_board::TaskId;
use kb_git::Rules;
use kb_git::command::copy;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

pub use large_files::return_large_files;
pub use refs::{holders, own_commits, replace_refs};
pub use settings::{users_identity, without_login};

/// The clone at `path`, unless a worker has removed its `.git` or put another in its place.
pub fn open(path: &Path, record: &Record) -> Option<Git> {
    git_dir(path).and_then(|dir| dir.open(settings::FILE)).ok()?;
    Some(record.git(path)).filter(|clone| clone.common_dir().is_ok())
}

/// For every file of a clone's `.git` that kb itself reads or writes.
pub fn git_dir(clone: &Path) -> std::io::Result<Beneath> {
    Beneath::top(clone)?.folder(".git")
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
    let clone = init(repo, path, record)?;
    refresh(repo, &clone, task, record)?;
    clone.run(["update-ref", "-m", "kb: start of the task", "HEAD", head])?;
    Ok(clone)
}

/// An empty repository, on the record's branch.
pub fn init(repo: &Git, path: &Path, record: &Record) -> Result<Git> {
    fs::create_dir_all(path)?;
    let clone = record.git(path);
    let format = format!("--object-format={}", repo.run(["rev-parse", "--show-object-format"])?);
    let git = clone.searching().with_variables([("GIT_DEFAULT_REF_FORMAT", "files")]);
    git.run(["init", "--quiet", "--template=", &format, "--initial-branch", &record.branch])?;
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
    let ours = git_dir(&clone.dir)?;
    let objects = repo.objects()?;
    ours.write("objects/info/alternates", [objects.as_os_str().as_bytes(), b"\n"].concat())?;
    ours.make_folder("info")?;
    for name in ["info/exclude", "info/attributes", "shallow"] {
        if let Some(content) = crate::read_if_exists(&theirs.join(name))? {
            ours.write(name, content)?;
        }
    }
    if let Ok(hooks) = theirs.join("hooks").canonicalize() {
        copy(&clone.reading([&hooks]), &hooks, &clone.dir.join(".git/hooks"))?;
    }
    ours.make_folder("hooks")?;
    let keys = repo.crypt_keys()?;
    if keys.is_dir() {
        copy(&clone.reading([&keys]), &keys, &clone.dir.join(".git/git-crypt"))?;
    }
    if clone.is_confined() {
        add_ignore_rules(&ours, &users_ignore_rules(repo)?)?;
    }
    ignore_copies(&ours, record)?;
    settings::copy(repo, clone)
}

/// What kb reads a clone's files by: the repository's own settings, ignore rules and attributes.
pub fn rules(repo: &Git, record: &Record) -> Result<Rules> {
    let info = repo.common_dir()?.join("info");
    let read = |name| crate::read_if_exists(&info.join(name)).map(Option::unwrap_or_default);
    let is_confined = record.confined_to.is_some();
    let users = if is_confined { users_ignore_rules(repo)? } else { Vec::new() };
    Ok(Rules {
        object_format: if record.base.len() == 64 { "sha256" } else { "sha1" }.into(),
        settings: settings::for_reading(repo, is_confined)?,
        ignored: [users, b"\n".into(), read("exclude")?].concat(),
        attributes: read("attributes")?,
        crypt_keys: repo.crypt_keys()?,
    })
}

/// Those in their home directory, which a sandbox lacks.
fn users_ignore_rules(repo: &Git) -> Result<Vec<u8>> {
    let named =
        repo.run(["config", "--path", "core.excludesFile"]).ok().map(|path| repo.dir.join(path));
    let file = named.or(dirs::config_dir().map(|folder| folder.join("git/ignore")));
    Ok(file.and_then(|file| fs::read(file).ok()).unwrap_or_default())
}

/// So that a worker's `git add --all` passes over them too.
pub fn ignore_copies(git_dir: &Beneath, record: &Record) -> Result<()> {
    for path in &record.copied {
        let escaped = |c: char| if "\\*?[ ".contains(c) { format!("\\{c}") } else { c.into() };
        let rule = format!("/{}", path.to_string_lossy().chars().map(escaped).collect::<String>());
        add_ignore_rules(git_dir, rule.as_bytes())?;
    }
    Ok(())
}

fn add_ignore_rules(git_dir: &Beneath, rules: &[u8]) -> Result<()> {
    let known = git_dir.read("info/exclude")?.unwrap_or_default();
    let lines = [b"\n", rules, b"\n"].concat();
    if rules.is_empty() || known.windows(lines.len()).any(|part| part == lines) {
        return Ok(());
    }
    Ok(git_dir.write("info/exclude", [known, lines].concat())?)
}
