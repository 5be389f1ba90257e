//! A checkout's files and objects, under a git directory of kb's own.
//!
//! Whoever worked in the checkout could have written its settings, hooks, ignore rules and
//! attributes. None of those is read.

use crate::Git;
use anyhow::Result;
use std::fs;
use std::os::unix::fs::symlink;
use tempfile::TempDir;

/// What takes their place.
pub struct Rules {
    pub object_format: String,
    /// Names and values.
    pub settings: Vec<(String, String)>,
    /// As in `info/exclude` and `info/attributes`.
    pub ignored: Vec<u8>,
    pub attributes: Vec<u8>,
    pub crypt_keys: std::path::PathBuf,
}

impl Git {
    /// It has an empty index and no refs. New objects go to the checkout's own store.
    pub(crate) fn neutral(&self, rules: &Rules) -> Result<(Self, TempDir)> {
        let theirs = self.dir.join(self.git_dir.as_deref().unwrap_or(".git".as_ref()));
        let folder = self.temporary_folder()?;
        let ours = folder.path();
        fs::create_dir(ours.join("refs"))?;
        fs::create_dir(ours.join("info"))?;
        symlink(theirs.join("objects"), ours.join("objects"))?;
        symlink(&rules.crypt_keys, ours.join("git-crypt"))?;
        fs::write(ours.join("HEAD"), "ref: refs/heads/none\n")?;
        fs::write(ours.join("info/exclude"), &rules.ignored)?;
        fs::write(ours.join("info/attributes"), &rules.attributes)?;
        let format = &rules.object_format;
        let config =
            format!("[core]\nrepositoryFormatVersion = 1\n[extensions]\nobjectFormat = {format}\n");
        fs::write(ours.join("config"), config)?;

        // In variables, since a value may hold a token, and any user can read arguments.
        let large_files = ("lfs.storage".to_owned(), theirs.join("lfs").display().to_string());
        let settings = Vec::from_iter(rules.settings.iter().cloned().chain([large_files]));
        let mut variables = vec![("GIT_CONFIG_COUNT".to_owned(), settings.len().to_string())];
        for (number, (name, value)) in settings.into_iter().enumerate() {
            variables.push((format!("GIT_CONFIG_KEY_{number}"), name));
            variables.push((format!("GIT_CONFIG_VALUE_{number}"), value));
        }
        let mut git = self.with_variables(variables);
        git.git_dir = Some(ours.into());
        Ok((git, folder))
    }
}
