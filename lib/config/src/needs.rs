//! What a profile's worker needs in a sandbox in order to reach its service and to resume.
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
    /// The user's own files: settings, and those that the program writes in place.
    pub read: Vec<PathBuf>,
    pub write: Vec<PathBuf>,
    pub login: Option<Login>,
    /// For a folder, the variable by which a user keeps their own somewhere else.
    pub moved_by: BTreeMap<PathBuf, String>,
    pub env: Vec<String>,
    /// An empty list lifts those of the layers below.
    pub inject: Option<Vec<Inject>>,
    /// Added to `network`, unless that is "none".
    pub hosts: Vec<String>,
}

/// A file that the program renews, and that all its copies on this machine must share.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Login {
    pub file: PathBuf,
    /// The names of the temporary files and lock folders that it makes beside that. One may end in `*`.
    #[serde(default)]
    pub beside: Vec<String>,
    /// The name of a file beside it, which the program locks with `flock`.
    pub lock: Option<String>,
    /// The host that renews it, if the program holds no lock while it asks there.
    pub renewed_at: Option<String>,
    /// The variable that tells the program of another folder for all these.
    pub folder_variable: Option<String>,
}

/// A key that stays outside the sandbox, and that kb's proxy adds to requests for its service.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Inject {
    /// The variable that holds it.
    pub key: String,
    /// The variable that tells the program where the service is, and where that is if it is not set.
    pub address_variable: Option<String>,
    pub address: Option<String>,
    /// Where a request has the key, if not in one of the usual headers. In a path, `{}` stands for it.
    pub header: Option<String>,
    pub query: Option<String>,
    pub path: Option<String>,
}

impl Needs {
    pub(crate) fn over(self, mut base: Self) -> Result<Self, String> {
        [&self.keep, &self.read, &self.write]
            .into_iter()
            .try_for_each(|paths| check_paths(paths))?;
        self.hosts.iter().try_for_each(|host| host.parse::<HostPattern>().map(drop))?;
        self.login.iter().try_for_each(Login::check)?;
        self.injected().iter().try_for_each(Inject::check)?;
        base.keep.extend(self.keep);
        base.read.extend(self.read);
        base.write.extend(self.write);
        base.login = self.login.or(base.login);
        base.moved_by.extend(self.moved_by);
        base.env.extend(self.env);
        base.hosts.extend(self.hosts);
        if let Some(own) = self.inject {
            let all = base.inject.get_or_insert_default();
            all.retain(|old| !own.is_empty() && own.iter().all(|new| new.key != old.key));
            all.extend(own);
        }
        Ok(base)
    }

    pub fn injected(&self) -> &[Inject] {
        self.inject.as_deref().unwrap_or_default()
    }
}

impl Login {
    fn check(&self) -> Result<(), String> {
        check_paths(std::slice::from_ref(&self.file))?;
        self.renewed_at.iter().try_for_each(|host| host.parse::<HostPattern>().map(drop))?;
        let is_name =
            |name: &&String| !name.contains('/') && !name.trim_matches(['.', '*']).is_empty();
        match self.beside.iter().chain(&self.lock).find(|name| !is_name(name)) {
            Some(name) => {
                Err(format!("`login`: {name:?} must be a file's name, or the start of one with *"))
            }
            None => Ok(()),
        }
    }
}

impl Inject {
    fn check(&self) -> Result<(), String> {
        let is_variable = |name: &String| !name.is_empty() && !name.contains(['=', '\0', '*', ' ']);
        let is_web_address =
            |text: &String| text.starts_with("https://") || text.starts_with("http://");
        let is_pattern = |path: &String| path.starts_with('/') && path.matches("{}").count() == 1;
        let fault = if !self.address_variable.iter().chain([&self.key]).all(is_variable) {
            "`key` and `address_variable` must be the names of variables"
        } else if self.address.is_none() && self.address_variable.is_none() {
            "it needs an `address`, an `address_variable` or both"
        } else if !self.address.iter().all(is_web_address) {
            "`address` must start with https:// or http://"
        } else if !self.path.iter().all(is_pattern) {
            "`path` must start with /, and have {} where the key stands"
        } else {
            return Ok(());
        };
        Err(format!("`inject`: {fault}"))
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
