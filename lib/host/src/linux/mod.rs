//! All that is particular to Linux. Every signal that kb sends, and all its
//! `unsafe`, is in `raw`.

mod group;
mod poll;
mod process;
mod raw;
pub mod systemd;
mod tree;

pub use group::Group;
pub use poll::{Changes, Signals, is_hung_up, wait_readable};
pub use process::{Handle, ProcessId};
pub use raw::{detach, detach_self, forget_code, reap_child};
pub use tree::{Census, Mark, Tree};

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

/// What this process has used.
pub fn cpu_time() -> Duration {
    clock_gettime(ClockId::CLOCK_PROCESS_CPUTIME_ID).map(Duration::from).unwrap_or_default()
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
    Ok(mounts.map(|mount| unescaped(&mount.mount_point)).collect())
}

fn unescaped(path: &std::path::Path) -> std::path::PathBuf {
    let codes = [("\\040", " "), ("\\011", "\t"), ("\\012", "\n"), ("\\134", "\\")];
    codes
        .iter()
        .fold(path.to_string_lossy().into_owned(), |path, (code, c)| path.replace(code, c))
        .into()
}

/// What this process's reaped descendants have used. The peak is that of the largest one.
pub fn consumed_by_children() -> kb_board::Consumed {
    use nix::sys::{resource, time::TimeValLike};
    let usage = resource::getrusage(resource::UsageWho::RUSAGE_CHILDREN).ok();
    kb_board::Consumed {
        cpu_seconds: usage
            .map(|usage| (usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1e6),
        peak_memory: usage.map(|usage| usage.max_rss() * 1024),
        out_of_memory: false,
    }
}

/// The kind of file system that `path` is on.
pub fn file_system(path: &std::path::Path) -> Option<String> {
    let mounts = procfs::process::Process::myself().and_then(|me| me.mountinfo()).ok()?.into_iter();
    let above = mounts.filter(|mount| path.starts_with(unescaped(&mount.mount_point)));
    above.max_by_key(|mount| mount.mount_point.as_os_str().len()).map(|mount| mount.fs_type)
}

/// Makes orphans below this process its children, instead of init's.
pub fn become_subreaper() -> nix::Result<()> {
    nix::sys::prctl::set_child_subreaper(true)
}
