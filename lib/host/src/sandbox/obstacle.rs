//! Why no sandbox can be made on this machine, and the cure.

use super::{Mounts, bubblewrap, command};
use crate::linux;
use kb_board::time::Awake;
use std::fs;
use std::io::{self, Seek};
use std::path::Path;
use std::process::Stdio;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

/// A process that asks often, as a live view does, makes a trial only so often.
const TRUSTED_FOR: Duration = Duration::from_secs(5);

/// Each distribution's name in `os-release`, with its command for installing a package.
const INSTALLERS: [(&str, &str); 8] = [
    ("debian", "apt install"),
    ("fedora", "dnf install"),
    ("rhel", "dnf install"),
    ("arch", "pacman -S"),
    ("suse", "zypper install"),
    ("alpine", "apk add"),
    ("gentoo", "emerge"),
    ("void", "xbps-install"),
];

/// The kernel's switches that forbid a sandbox: the name, the value that forbids it, and the cure.
const SWITCHES: [(&str, &str, &str); 4] = [
    (
        "kernel/apparmor_restrict_unprivileged_userns",
        "1",
        "let bubblewrap past AppArmor: `echo 'profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }' \
         | sudo tee /etc/apparmor.d/bwrap && sudo apparmor_parser -r /etc/apparmor.d/bwrap`",
    ),
    (
        "kernel/unprivileged_userns_clone",
        "0",
        "allow user namespaces: `sudo sysctl kernel.unprivileged_userns_clone=1`",
    ),
    (
        "user/max_user_namespaces",
        "0",
        "allow user namespaces: `sudo sysctl user.max_user_namespaces=15000`",
    ),
    (
        "user/max_mnt_namespaces",
        "0",
        "allow mount namespaces: `sudo sysctl user.max_mnt_namespaces=15000`",
    ),
];

/// What lets a sandbox share a login.
pub const FUSE_CURE: &str = "run `sudo modprobe fuse`, or start this container with `--device /dev/fuse`, or use an API key";

/// Why no sandbox can be made here, if none can. It finds out by making one.
pub fn obstacle() -> Option<String> {
    static LATEST: Mutex<Option<(Awake, Option<String>)>> = Mutex::new(None);
    let mut latest = LATEST.lock().unwrap_or_else(PoisonError::into_inner);
    latest.take_if(|(at, _)| linux::awake().since(*at) > TRUSTED_FOR);
    latest.get_or_insert_with(|| (linux::awake(), try_one())).1.clone()
}

fn try_one() -> Option<String> {
    let complaint = complaint().unwrap_or_else(|why| Some(why.to_string()));
    complaint.as_deref().map(cause)
}

/// What `bwrap` says, if it fails. That goes to a file, since the child of a killed `bwrap` can
/// hold a pipe open for ever.
fn complaint() -> io::Result<Option<String>> {
    let mut said = tempfile::tempfile()?;
    let mut trial = command(&Mounts::system(), false);
    trial.args(["/bin/sh", "-c", ":"]);
    trial.stdin(Stdio::null()).stdout(Stdio::null()).stderr(said.try_clone()?);
    if trial.status()?.success() {
        return Ok(None);
    }
    said.rewind()?;
    io::read_to_string(said).map(Some)
}

fn cause(complaint: &str) -> String {
    match bubblewrap() {
        Some(_) => format!("bubblewrap cannot make a sandbox ({})", complaint.trim()),
        None => "a sandbox needs bubblewrap, and bwrap is not on PATH".into(),
    }
}

/// What lets this machine make a sandbox, and the line with which a user does without one.
pub fn cure() -> String {
    let is_set = |name: &str, value: &str| {
        fs::read_to_string(Path::new("/proc/sys").join(name)).is_ok_and(|now| now.trim() == value)
    };
    let is_container =
        ["/.dockerenv", "/run/.containerenv"].iter().any(|file| Path::new(file).exists());
    let cure = if bubblewrap().is_none() {
        installation(&fs::read_to_string("/etc/os-release").unwrap_or_default())
    } else if let Some((_, _, cure)) = SWITCHES.iter().find(|(name, value, _)| is_set(name, value))
    {
        cure.to_string()
    } else if is_container {
        "start this container with `--security-opt seccomp=unconfined \
         --security-opt apparmor=unconfined --security-opt systempaths=unconfined`"
            .into()
    } else {
        "allow user namespaces for the account or the service that runs kb".into()
    };
    format!("{cure}; or, to give workers all your rights, put `sandbox = false` in config.toml")
}

fn installation(os_release: &str) -> String {
    let names = os_release.lines().filter(|line| line.starts_with("ID"));
    let names: Vec<_> = names.flat_map(|line| line.split(['=', '"', '\'', ' '])).collect();
    match INSTALLERS.iter().find(|(name, _)| names.contains(name)) {
        Some((_, install)) => format!("install it: `sudo {install} bubblewrap`"),
        None => "install your distribution's package bubblewrap".into(),
    }
}

/// The cause and the cure, given what `bwrap` printed.
pub fn explain(complaint: &str) -> String {
    format!("{}; {}", cause(complaint), cure())
}

/// An error with the cause and the cure, unless a sandbox can be made.
pub fn require() -> kb_board::Result<()> {
    obstacle().map_or(Ok(()), |why| Err(kb_board::invalid!("{why}; {}", cure())))
}

#[test]
fn each_distribution_is_told_its_own_command() {
    for (os_release, expected) in [
        ("ID=ubuntu\nID_LIKE=debian", "sudo apt install bubblewrap"),
        ("ID=\"rocky\"\nID_LIKE=\"rhel centos fedora\"", "sudo dnf install bubblewrap"),
        ("NAME=\"Not debian\"\nID=arch", "sudo pacman -S bubblewrap"),
        ("ID=\"opensuse-leap\"\nID_LIKE=\"suse opensuse\"", "sudo zypper install bubblewrap"),
        ("", "your distribution's package"),
    ] {
        assert!(installation(os_release).contains(expected), "{os_release}");
    }
}
