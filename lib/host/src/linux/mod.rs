//! All that is particular to Linux. Every signal that kb sends, and all its
//! `unsafe`, is in `raw`.

mod process;
mod raw;
mod tree;
mod wake;

pub use process::{Handle, ProcessId};
pub use raw::{detach, reap_child};
pub use tree::{Census, Mark, Tree};
pub use wake::{Changes, Signals, is_hung_up, wait_readable};

use kb_board::time::{Awake, Now, Time};
use nix::time::{ClockId, clock_gettime};
use std::{fs, os::unix::fs::MetadataExt, sync::LazyLock, time::Duration};

/// What [`reap_child`] gives when this process has no child.
pub const NO_CHILDREN: nix::Error = nix::Error::ECHILD;

fn millis(clock: ClockId) -> i64 {
    let reading = clock_gettime(clock).expect("Linux has this clock");
    Duration::from(reading).as_millis() as i64
}

/// `CLOCK_MONOTONIC` stands still during sleep and ignores clock steps.
pub fn awake() -> Awake {
    Awake(millis(ClockId::CLOCK_MONOTONIC))
}

pub fn boot_id() -> &'static str {
    static BOOT: LazyLock<String> = LazyLock::new(|| {
        let id = fs::read_to_string("/proc/sys/kernel/random/boot_id");
        id.expect("kb needs /proc to be mounted").trim().to_owned()
    });
    &BOOT
}

pub fn now() -> Now {
    Now { wall: Time(millis(ClockId::CLOCK_REALTIME)), awake: awake(), boot: boot_id().into() }
}

/// Pids mean something only within one of these, and one boot.
pub fn pid_namespace() -> u64 {
    fs::metadata("/proc/self/ns/pid").map_or(0, |link| link.ino())
}

/// Everywhere that something is mounted.
pub fn mount_points() -> procfs::ProcResult<Vec<std::path::PathBuf>> {
    let mounts = procfs::process::Process::myself()?.mountinfo()?.into_iter();
    let unescape = |path: String| {
        [("\\040", " "), ("\\011", "\t"), ("\\012", "\n"), ("\\134", "\\")]
            .iter()
            .fold(path, |path, (code, c)| path.replace(code, c))
    };
    Ok(mounts.map(|mount| unescape(mount.mount_point.to_string_lossy().into()).into()).collect())
}

/// Makes orphans below this process its children, instead of init's.
pub fn become_subreaper() -> nix::Result<()> {
    nix::sys::prctl::set_child_subreaper(true)
}
