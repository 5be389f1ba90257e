//! Users, and whose files are out of reach.

use nix::unistd::{AccessFlags, Uid, User, access, geteuid};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// The owner's name, if that is another user and we cannot write to the file.
pub fn foreign_owner(path: &Path) -> Option<String> {
    let owner = Uid::from_raw(path.metadata().ok()?.uid());
    (owner != geteuid() && access(path, AccessFlags::W_OK).is_err()).then(|| name(owner))
}

/// The user that our files belong to, whatever the environment says.
pub fn effective_user() -> String {
    name(geteuid())
}

fn name(user: Uid) -> String {
    User::from_uid(user).ok().flatten().map_or(user.to_string(), |user| user.name)
}

pub fn is_root() -> bool {
    nix::unistd::geteuid().is_root()
}
