//! Who holds a file's lock, as the kernel lists it.

use procfs::{LockKind, LockType, process::Process};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// A process that holds a lock.
#[derive(PartialEq)]
pub struct Holder {
    pub id: super::ProcessId,
    pub name: String,
}

/// The holder of the exclusive lock on one byte of a file.
pub fn lock_holder(path: &Path, byte: u64) -> Option<Holder> {
    let file = path.metadata().ok()?;
    let covers = |lock: &procfs::Lock| {
        matches!((&lock.lock_type, &lock.kind), (LockType::Posix, LockKind::Write))
            && lock.inode == file.ino()
            && (lock.offset_first..=lock.offset_last.unwrap_or(u64::MAX)).contains(&byte)
    };
    // The device that is listed is not always the file's, so the holder must be seen to have it open.
    let has_it_open = |process: &Process| {
        let mut open = process.fd().into_iter().flatten().flatten();
        open.any(|fd| fd.target == procfs::process::FDTarget::Path(path.into()))
    };
    let locks = procfs::locks().ok()?.into_iter().filter(covers);
    let holder = locks.filter_map(|lock| Process::new(lock.pid?).ok()).find(has_it_open)?;
    let stat = holder.stat().ok()?;
    Some(Holder { id: (&stat).into(), name: stat.comm })
}
