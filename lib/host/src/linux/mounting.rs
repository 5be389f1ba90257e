//! Mounting file systems in a sandbox that this user has made. That needs no privilege,
//! since the maker of a user namespace has every right in it.

use super::raw;
use nix::mount::{MsFlags, mount};
use nix::sched::{CloneFlags, setns};
use nix::unistd::{getegid, geteuid};
use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

pub const FUSE_DEVICE: &str = "/dev/fuse";
const PLAIN: MsFlags = MsFlags::MS_NOSUID.union(MsFlags::MS_NODEV);

pub fn own_namespace() -> io::Result<File> {
    File::open("/proc/self/ns/mnt")
}

/// Takes the rights of a mount namespace's owner. This process must have one thread.
pub fn take_rights_over(namespace: BorrowedFd) -> io::Result<()> {
    let owner = File::from(raw::owner_of(namespace)?);
    if owner.metadata()?.ino() != std::fs::metadata("/proc/self/ns/user")?.ino() {
        setns(owner, CloneFlags::CLONE_NEWUSER)?;
    }
    Ok(())
}

pub fn enter(namespace: BorrowedFd) -> io::Result<()> {
    Ok(setns(namespace, CloneFlags::CLONE_NEWNS)?)
}

/// Shows `lower` at `at`, with every change going to `upper`. No path may hold a comma or a colon.
pub fn overlay(lower: &Path, upper: &Path, work: &Path, at: &Path) -> io::Result<()> {
    let [lower, upper, work] = [lower, upper, work].map(Path::display);
    // Without `volatile`, its end would sync the whole disk.
    let options = format!("lowerdir={lower},upperdir={upper},workdir={work},userxattr,volatile");
    Ok(mount(Some("overlay"), at, Some("overlay"), PLAIN, Some(&*options))?)
}

pub fn bind(folder: &Path, at: &Path) -> io::Result<()> {
    Ok(mount(Some(folder), at, None::<&str>, MsFlags::MS_BIND, None::<&str>)?)
}

/// Mounts what `device` serves, which was opened with the owner's rights.
/// Returns the ids by which that file system knows this user and their group.
pub fn fuse(device: &File, at: &Path) -> io::Result<(u32, u32)> {
    let (fd, user, group) = (device.as_raw_fd(), geteuid(), getegid());
    let options = format!("fd={fd},rootmode=40000,user_id={user},group_id={group},allow_other");
    mount(Some("kb"), at, Some("fuse"), PLAIN | MsFlags::MS_NOEXEC, Some(&*options))?;
    Ok((user.into(), group.into()))
}
