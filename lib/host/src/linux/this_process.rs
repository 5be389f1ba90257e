//! What this process is, and where it runs.

use std::{fs, io, os::unix::fs::MetadataExt};

/// Pids mean something only within one of these, and one boot.
pub fn pid_namespace() -> u64 {
    fs::metadata("/proc/self/ns/pid").map_or(0, |link| link.ino())
}

/// Makes orphans below this process its children, instead of init's.
pub fn become_subreaper() -> nix::Result<()> {
    nix::sys::prctl::set_child_subreaper(true)
}

/// Keeps the user's other processes from reading this one's memory or taking its descriptors.
pub fn become_untraceable() -> nix::Result<()> {
    nix::sys::prctl::set_dumpable(false)
}

pub fn host_name() -> io::Result<String> {
    Ok(nix::unistd::gethostname()?.to_string_lossy().into())
}

pub fn random_uuid() -> io::Result<String> {
    Ok(fs::read_to_string("/proc/sys/kernel/random/uuid")?.trim().into())
}

/// The name and the id of the user who asked for this process, if that user has a
/// name. Under `sudo` that is not root.
pub fn user() -> io::Result<Option<(String, u32)>> {
    use nix::unistd::{User, geteuid};
    let user = match std::env::var("SUDO_USER") {
        Ok(name) if geteuid().is_root() && !name.is_empty() => User::from_name(&name)?,
        _ => User::from_uid(geteuid())?,
    };
    Ok(user.map(|user| (user.name, user.uid.as_raw())))
}

/// Sets the name that `ps` and `pkill` know this process by.
pub fn take_name(name: &std::ffi::CStr) -> nix::Result<()> {
    nix::sys::prctl::set_name(name)
}
