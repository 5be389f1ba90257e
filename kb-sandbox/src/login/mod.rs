//! Sharing the user's login with a sandbox, so that the agent's own way of renewing it works there.
//!
//! An agent takes a lock beside its login, and replaces the file by a rename. Both need the folder
//! itself to be shared, and that also has the user's settings, hooks and conversations. So the
//! sandbox gets a view of the folder which has only the login's own names.

mod files;
mod fuse;

use crate::job::{Job, expanded};
use crate::keys::{KeysInLogin, Variables};
use crate::mounter::{self, Made, Wish};
use anyhow::{Context, Result, bail};
use files::Files;
use kb_host::sandbox::{Mount, Mounts};
use std::ffi::OsStr;
use std::fs::File;
use std::os::fd::BorrowedFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

/// Where the view is, inside. An agent may also make a lock beside that.
const VIEW: &str = "/dev/kb-login";

pub struct Login {
    files: Files,
    /// Where the program looks for the file, and where that is in the view.
    pub link: (PathBuf, PathBuf),
}

impl Login {
    /// `None` if the user has none. `secrets` are keys to keep out of it, each with its stand-in.
    pub fn prepare(
        job: &Job,
        secrets: Vec<(String, String)>,
        mounts: &mut Mounts,
        env: &mut Variables,
    ) -> Result<Option<Self>> {
        let Some((needs, file)) = job.needs().login.zip(job.login_file()) else {
            return Ok(None);
        };
        let inside = expanded(&needs.file);
        if let Some(name) = &needs.lock {
            // The kernel's lock is on the file itself, so that is mounted as it is.
            let lock = file.with_file_name(name);
            let made = File::options().append(true).create(true).mode(0o600).open(&lock);
            made.with_context(|| format!("cannot make {}", lock.display()))?;
            mounts.add(inside.with_file_name(name), Mount::Write(lock));
        }
        env.extend(needs.folder_variable.iter().map(|name| (name.into(), VIEW.into())));
        let names = job.sandbox.needs.injected().iter().map(|rule| rule.key.clone());
        let keys = KeysInLogin::new(names.collect(), secrets);
        let in_view = Path::new(VIEW).join(file.file_name().unwrap_or(OsStr::new("")));
        Ok(Some(Self {
            files: Files::new(file, needs.beside.clone(), keys),
            link: (inside, in_view),
        }))
    }

    /// Mounts the view, and serves it for as long as this process lives.
    pub fn serve(self, namespace: BorrowedFd) -> Result<()> {
        let (Made::Fuse(user, group), Some(device)) =
            mounter::mount(namespace, &Wish::Fuse { at: VIEW.into() })?
        else {
            bail!("no file system was mounted");
        };
        Ok(fuse::serve(self.files, (user, group), device)?)
    }
}
