//! A clone's copy of the repository's settings: identity, remotes, filters and the rest.

use crate::git::Git;
use anyhow::Result;
use std::path::Path;

/// In the clone's `.git`. Its own `config` includes this first, so what is set there wins.
pub const FILE: &str = "kb-config";

/// These describe the user's own directory, or would let the clone write to it.
const NOT_COPIED: [&str; 13] = [
    "core.bare",
    "core.worktree",
    "core.repositoryformatversion",
    "core.filemode",
    "core.symlinks",
    "core.ignorecase",
    "core.sparsecheckout",
    "extensions.",
    "include.",
    "includeif.",
    "maintenance.",
    "submodule.",
    "lfs.storage",
];

/// A sandboxed worker gets no others, since those may hold a token or need a key.
const HARMLESS: [&str; 12] = [
    "user.name",
    "user.email",
    "core.",
    "filter.",
    "merge.",
    "diff.",
    "remote.",
    "branch.",
    "init.",
    "pull.",
    "rebase.",
    "apply.",
];

/// Each setting as `NAME\nVALUE`, with every include followed.
fn entries(git: &Git) -> Result<Vec<String>> {
    Ok(git.run(["config", "--list", "-z"])?.split_terminator('\0').map(Into::into).collect())
}

/// Copies what git sees in the repository and would not see in the clone. That
/// includes an identity which the user's own config gives only to that directory.
pub fn copy(repo: &Git, clone: &Git) -> Result<()> {
    let git_dir = super::git_dir(&clone.dir)?;
    git_dir.write(FILE, "")?;
    let mut seen_anyway = entries(clone)?;
    let mut settings = Vec::new();
    for entry in entries(repo)? {
        if let Some(at) = seen_anyway.iter().position(|seen| *seen == entry) {
            seen_anyway.remove(at);
            continue;
        }
        settings.extend(for_clone(repo, &entry, clone.is_confined()));
    }
    settings.extend(clone.is_confined().then(|| attributes_setting(repo)).flatten());
    Ok(git_dir.write(FILE, as_file(&settings)?)?)
}

/// All that a clone would have, had no worker changed its settings.
pub fn for_reading(repo: &Git, is_confined: bool) -> Result<Vec<(String, String)>> {
    let all = entries(repo)?;
    let own = all.iter().filter_map(|entry| for_clone(repo, entry, is_confined));
    Ok(own.chain(is_confined.then(|| attributes_setting(repo)).flatten()).collect())
}

/// A sandbox lacks the variable by which git may find that file.
fn attributes_setting(repo: &Git) -> Option<(String, String)> {
    Some(("core.attributesfile".into(), repo.users_attributes()?.to_str()?.into()))
}

/// A setting's name and value, unless a clone is not to have it.
fn for_clone(repo: &Git, entry: &str, is_confined: bool) -> Option<(String, String)> {
    let (name, value) = entry.split_once('\n').unwrap_or((entry, "true"));
    let is_among = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
    if is_among(&NOT_COPIED) || (is_confined && !is_among(&HARMLESS)) {
        return None;
    }
    let mut value = if is_confined { without_login(value) } else { value.into() };
    if name.starts_with("remote.") && name.ends_with("url") && value.starts_with('.') {
        value = repo.dir.join(value).to_string_lossy().into_owned();
    }
    Some((name.into(), value))
}

/// The identity that the user's own settings give, as a file of settings. No workspace is read for it.
pub fn users_identity() -> Result<String> {
    let ask = ["config", "--global", "--includes", "-z", "--get-regexp", r"^user\.(name|email)$"];
    let listing = Git::at(Path::new("/")).run(ask).unwrap_or_default();
    let settings = listing.split_terminator('\0').filter_map(|entry| entry.split_once('\n'));
    as_file(&Vec::from_iter(settings.map(|(name, value)| (name.into(), value.into()))))
}

/// `https://name:token@host/path` as `https://host/path`.
pub fn without_login(value: &str) -> String {
    let parts =
        value.split_once("://").and_then(|(scheme, rest)| Some((scheme, rest.rsplit_once('@')?.1)));
    parts.map_or(value.into(), |(scheme, rest)| format!("{scheme}://{rest}"))
}

/// Git writes the file, in a place that no worker can reach.
fn as_file(settings: &[(String, String)]) -> Result<String> {
    let folder = tempfile::tempdir()?;
    let file = folder.path().join("config");
    std::fs::write(&file, "")?;
    for (name, value) in settings {
        Git::at(folder.path()).run(["config", "--file=config", "--add", "--", name, value])?;
    }
    Ok(std::fs::read_to_string(file)?)
}
