//! Keeping Python from importing the user's checkout in place of a clone.
//!
//! `pip install -e .` writes the checkout's path into the environment that it installs in.

use crate::read_plain;
use crate::sandbox::absolute_folders;
use regex_lite::Regex;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

const LONGEST: usize = 1 << 20;

/// The `PYTHONPATH` that puts the clone at `workspace` ahead of `repo`, if one is needed.
/// `own` has the variables that are laid over this process's.
pub fn python_path(
    repo: &Path,
    workspace: &Path,
    own: &BTreeMap<String, String>,
) -> Option<(String, String)> {
    let variable = |name: &str| own.get(name).cloned().or_else(|| env::var(name).ok());
    let given = Vec::from_iter(
        variable("PYTHONPATH").iter().flat_map(env::split_paths).filter(|one| one != Path::new("")),
    );
    let mut environments = Vec::from_iter(dirs::home_dir().map(|home| home.join(".local")));
    for folder in absolute_folders(variable("PATH").unwrap_or_default().as_ref()) {
        if folder.ends_with("shims") {
            environments.extend(children(&folder.with_file_name("versions")));
        }
        environments.extend(folder.parent().map(Path::to_owned));
    }
    let named = environments.iter().flat_map(|top| editable_folders(top)).chain(given.clone());
    let inner =
        |folder: PathBuf| Some(folder.canonicalize().ok()?.strip_prefix(repo).ok()?.to_owned());
    let is_installed = |part: &PathBuf| part.iter().any(|name| name == "site-packages");
    let parts = BTreeSet::from_iter(named.filter_map(inner).filter(|part| !is_installed(part)));
    if parts.is_empty() {
        return None;
    }
    let folders = parts.iter().map(|part| workspace.join(part)).chain(given);
    Some(("PYTHONPATH".into(), env::join_paths(folders).ok()?.into_string().ok()?))
}

/// Points a virtualenv that was copied from `repo` at the clone that it is now in.
pub(crate) fn relocate(copy: &Path, repo: &Path, workspace: &Path) -> io::Result<()> {
    if !copy.join("pyvenv.cfg").exists() {
        return Ok(());
    }
    let old =
        Regex::new(&format!(r#"(?m){}([/"'\s]|$)"#, regex_lite::escape(&repo.to_string_lossy())))
            .map_err(io::Error::other)?;
    let files = children(&copy.join("bin")).chain(pointers(copy)).chain([copy.join("pyvenv.cfg")]);
    // A link may lead to the user's own files.
    let top = copy.canonicalize()?;
    let is_own = |file: &PathBuf| {
        file.canonicalize().is_ok_and(|real| real.starts_with(&top)) && !file.is_symlink()
    };
    for file in files.filter(is_own) {
        if let Some(text) = text_of(&file).filter(|text| old.is_match(text)) {
            let with_new =
                |found: &regex_lite::Captures| format!("{}{}", workspace.display(), &found[1]);
            fs::write(&file, &*old.replace_all(&text, with_new))?;
        }
    }
    Ok(())
}

/// The files by which an environment's editable packages are found.
fn pointers(environment: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let is_python = |folder: &PathBuf| name_of(folder).starts_with("python");
    let versions = children(&environment.join("lib")).filter(is_python);
    let places =
        versions.flat_map(|one| ["site-packages", "dist-packages"].map(|name| one.join(name)));
    places.flat_map(|place| children(&place)).filter(|file| {
        let name = name_of(file);
        let is_finder = name.contains("_editable_") && name.ends_with(".py");
        is_finder || name.ends_with(".pth") || name.ends_with(".egg-link")
    })
}

fn editable_folders(environment: &Path) -> Vec<PathBuf> {
    let mut folders = Vec::new();
    for text in pointers(environment).filter_map(|file| text_of(&file)) {
        for line in text.lines() {
            if line.starts_with('/') {
                folders.push(line.trim_end().into());
            } else if line.starts_with("MAPPING") {
                // It gives each package's own folder.
                let packages = line.split('\'').filter(|part| part.starts_with('/'));
                folders.extend(packages.filter_map(|path| Some(Path::new(path).parent()?.into())));
            }
        }
    }
    folders
}

fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into()
}

fn text_of(file: &Path) -> Option<String> {
    String::from_utf8(read_plain(file, LONGEST).ok()?).ok()
}
