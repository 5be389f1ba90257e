//! File systems, and the room on them.

use std::fs::File;
use std::os::{fd::AsRawFd, unix::fs::MetadataExt};
use std::path::{Path, PathBuf};

/// Everywhere that something is mounted.
pub fn mount_points() -> procfs::ProcResult<Vec<PathBuf>> {
    let mounts = procfs::process::Process::myself()?.mountinfo()?.into_iter();
    Ok(mounts.map(|mount| unescaped(&mount.mount_point)).collect())
}

fn unescaped(path: &Path) -> PathBuf {
    let codes = [("\\040", " "), ("\\011", "\t"), ("\\012", "\n"), ("\\134", "\\")];
    codes
        .iter()
        .fold(path.to_string_lossy().into_owned(), |path, (code, c)| path.replace(code, c))
        .into()
}

/// Puts on disk all that was written to the file system of `file`, which is quicker than syncing many files.
pub fn sync_file_system(file: &File) -> std::io::Result<()> {
    Ok(nix::unistd::syncfs(file)?)
}

/// The kind of file system that `path` is on.
pub fn file_system(path: &Path) -> Option<String> {
    let mounts = procfs::process::Process::myself().and_then(|me| me.mountinfo()).ok()?.into_iter();
    let above = mounts.filter(|mount| path.starts_with(unescaped(&mount.mount_point)));
    above.max_by_key(|mount| mount.mount_point.as_os_str().len()).map(|mount| mount.fs_type)
}

/// How many more bytes, and how many more files if that is limited, fit on the disk of `path`.
pub fn free_space(path: &Path) -> std::io::Result<(u64, Option<u64>)> {
    let disk = nix::sys::statvfs::statvfs(path)?;
    let files = (disk.files() > 0).then(|| disk.files_available());
    Ok((disk.blocks_available() * disk.fragment_size(), files))
}

/// Whether `path` is one that the kernel makes up as it is read.
pub fn is_kernel_file(path: &Path) -> bool {
    path.starts_with("/proc")
}

/// The path that an open file has now.
pub fn path_of(file: &File) -> std::io::Result<PathBuf> {
    std::fs::read_link(format!("/proc/self/fd/{}", file.as_raw_fd()))
}

/// The room that a file, or a directory with all that is in it, takes on its disk.
pub fn disk_usage(path: &Path) -> u64 {
    let entries = walkdir::WalkDir::new(path).follow_root_links(false).same_file_system(true);
    let files = entries.into_iter().flatten().filter_map(|entry| entry.metadata().ok());
    // A file with several names is shared out among them.
    files
        .map(|file| file.blocks() * 512 / if file.is_file() { file.nlink().max(1) } else { 1 })
        .sum()
}
