//! What a profile's worker needs in a sandbox in order to stay logged in and to resume.
//! `setup` and the checks get none of it.

use kb_board::HostPattern;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Component, PathBuf};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Needs {
    /// Folders that are the task's own, and are kept between its attempts.
    pub keep: Vec<PathBuf>,
    /// The user's own files: settings, and logins, which an agent renews.
    pub read: Vec<PathBuf>,
    pub write: Vec<PathBuf>,
    /// For a folder, the variable by which a user keeps their own somewhere else.
    pub moved_by: BTreeMap<PathBuf, String>,
    pub env: Vec<String>,
    /// Added to a `network` that is a list.
    pub hosts: Vec<String>,
}

impl Needs {
    pub(crate) fn over(self, mut base: Self) -> Result<Self, String> {
        [&self.keep, &self.read, &self.write]
            .into_iter()
            .try_for_each(|paths| check_paths(paths))?;
        self.hosts.iter().try_for_each(|host| host.parse::<HostPattern>().map(drop))?;
        base.keep.extend(self.keep);
        base.read.extend(self.read);
        base.write.extend(self.write);
        base.moved_by.extend(self.moved_by);
        base.env.extend(self.env);
        base.hosts.extend(self.hosts);
        Ok(base)
    }
}

/// A config is read from many directories, so a relative path has no meaning in it.
pub(crate) fn check_paths(paths: &[PathBuf]) -> Result<(), String> {
    let is_plain = |path: &&PathBuf| {
        (path.is_absolute() || path.starts_with("~"))
            && !path.components().any(|part| part == Component::ParentDir)
    };
    match paths.iter().find(|path| !is_plain(path)) {
        Some(path) => Err(format!("{path:?} must start with / or ~/, and have no ..")),
        None => Ok(()),
    }
}
