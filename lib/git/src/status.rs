//! How a checkout's files differ from its index.

use crate::Git;
use anyhow::Result;
use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

#[derive(Default)]
pub struct Status {
    pub changed: BTreeSet<PathBuf>,
    /// A folder stands for all that is in it.
    pub untracked: BTreeSet<PathBuf>,
    pub has_ignored: bool,
}

impl Git {
    pub fn status(&self) -> Result<Status> {
        let flags = [
            "--no-renames",
            "--ignored=matching",
            "--untracked-files=normal",
            "--ignore-submodules=untracked",
        ];
        let mut status = Status::default();
        for record in self.paths(["status", "--porcelain=v1", "-z"].into_iter().chain(flags))? {
            let Some((code, path)) = record.as_os_str().as_bytes().split_at_checked(3) else {
                continue;
            };
            let path = OsStr::from_bytes(path).into();
            match code {
                b"!! " => status.has_ignored = true,
                b"?? " => _ = status.untracked.insert(path),
                _ => _ = status.changed.insert(path),
            }
        }
        Ok(status)
    }
}
