//! The files of a workspace that the machine went down with.
//!
//! Neither git nor a worker syncs what it writes, so a power cut leaves the last half
//! minute's files empty. Taken as they are, they would pass for the worker's change.

use super::{Git, Record};
use crate::{Beneath, linux};
use anyhow::Result;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

pub struct PowerCut<'a> {
    workspace: &'a Path,
    repo: Git,
    /// The latest commit that had the workspace's files.
    saved: String,
    booted_at: SystemTime,
}

impl<'a> PowerCut<'a> {
    /// `None` unless the machine has restarted since the workspace's last checkout.
    /// `latest` is the commit of the files that the last attempt left.
    pub fn since(
        workspace: &'a Path,
        record: &Record,
        latest: Option<&str>,
    ) -> Result<Option<Self>> {
        if record.boot.as_ref().is_none_or(|boot| boot == linux::boot_id()) {
            return Ok(None);
        }
        let repo = Git::repository(&record.repo)?;
        let latest =
            latest.filter(|files| repo.contains(files, &record.resumed_at).unwrap_or(false));
        let known = latest.into_iter().chain([&*record.resumed_at, &record.base]);
        let Some(saved) = known.into_iter().find_map(|name| repo.commit(name)) else {
            return Ok(None);
        };
        Ok(Some(Self { workspace, repo, saved, booted_at: linux::booted_at() }))
    }

    fn has_emptied(&self, path: &Path) -> bool {
        self.workspace.join(path).symlink_metadata().is_ok_and(|found| {
            found.is_file()
                && found.len() == 0
                && found.modified().is_ok_and(|at| at < self.booted_at)
        })
    }

    /// Fills each emptied file as it was last saved, and returns those. No filter runs for that.
    pub fn restore(&self) -> Result<Vec<PathBuf>> {
        let mut restored = Vec::new();
        // Each entry is `MODE TYPE ID SIZE`, a tab and the path.
        for entry in self.repo.paths(["ls-tree", "-r", "-l", "-z", &self.saved])? {
            let mut parts = entry.as_os_str().as_bytes().splitn(2, |&byte| byte == b'\t');
            let facts = String::from_utf8_lossy(parts.next().unwrap_or_default());
            let path = Path::new(std::ffi::OsStr::from_bytes(parts.next().unwrap_or_default()));
            if let [_, "blob", id, size] = facts.split_whitespace().collect::<Vec<_>>()[..]
                && size != "0"
                && self.has_emptied(path)
            {
                let content = self.repo.feed_to_file(&["cat-file", "blob", id], "")?;
                Beneath::top(self.workspace)?.fill(path, content)?;
                restored.push(path.into());
            }
        }
        Ok(restored)
    }

    /// The empty files that `commit` has added, of which nothing was ever saved.
    pub fn lost_in(&self, commit: &str) -> Result<Vec<PathBuf>> {
        let ask = ["diff-tree", "-r", "--name-only", "-z", "--diff-filter=A", &self.saved, commit];
        Ok(self.repo.paths(ask)?.into_iter().filter(|path| self.has_emptied(path)).collect())
    }
}
