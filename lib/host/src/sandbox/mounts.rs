//! The files that a sandbox has.
//!
//! A mount further down stands over one further up. A worker must not be able to
//! change what a later sandbox mounts. So no mount is reached through a link in
//! a writable one, and each folder on the way to it is a mount, which cannot be renamed.

use std::ffi::OsString;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

/// Mounted over a file, it keeps that from being opened.
const NOTHING: &str = "/dev/null";

pub(super) const SYSTEM: [&str; 13] = [
    "/usr",
    "/etc",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/libx32",
    "/opt",
    "/nix",
    "/gnu",
    "/snap",
    "/sys/devices/system/cpu",
];

#[derive(Debug, Clone, PartialEq)]
pub enum Mount {
    /// Each from this path of the machine.
    Read(PathBuf),
    Write(PathBuf),
    /// An empty folder in memory.
    Private,
    /// As `Private`, if another mount would show what is there.
    Hide,
    /// A symbolic link to this, unless another mount has its place.
    Link(PathBuf),
}

#[derive(Debug, Clone, Default)]
pub struct Mounts(Vec<(PathBuf, Mount)>);

impl Mounts {
    /// The system, with an empty `/tmp` and home directory.
    pub fn system() -> Self {
        let mut mounts = Self::default();
        for path in SYSTEM.map(Path::new) {
            match path.read_link() {
                Ok(target) => mounts.add(path, Mount::Link(target)),
                Err(_) => mounts.read([path]),
            }
        }
        if crate::linux::is_root() {
            mounts.cover_what_others_cannot_read("/etc");
        }
        mounts.add("/tmp", Mount::Private);
        if let Some(home) = dirs::home_dir().filter(|home| home.parent().is_some()) {
            mounts.hide(home.canonicalize());
            mounts.add(home, Mount::Private);
        }
        mounts
    }

    /// Root owns the machine's passwords and keys, and so would need no power to read them.
    fn cover_what_others_cannot_read(&mut self, top: &str) {
        let mut entries = walkdir::WalkDir::new(top).into_iter();
        while let Some(entry) = entries.next() {
            let Some(entry) = entry.ok().filter(|entry| !entry.path_is_symlink()) else { continue };
            match entry.metadata() {
                Ok(found) if found.permissions().mode() & 0o004 != 0 => {}
                Ok(found) if found.is_dir() => {
                    self.add(entry.path(), Mount::Hide);
                    entries.skip_current_dir();
                }
                Ok(found) if found.len() > 0 => self.add(entry.path(), Mount::Read(NOTHING.into())),
                _ => {}
            }
        }
    }

    /// One whose source is missing is left out.
    pub fn add(&mut self, at: impl Into<PathBuf>, mount: Mount) {
        if !matches!(&mount, Mount::Read(source) | Mount::Write(source) if !source.exists()) {
            let at: PathBuf = at.into().components().collect();
            self.0.retain(|(other, cover)| *other != at || *cover != Mount::Read(NOTHING.into()));
            self.0.push((at, mount));
        }
    }

    /// In place of any that is there already.
    pub fn replace(&mut self, at: &Path, mount: Mount) {
        self.0.retain(|(other, _)| other != at);
        self.add(at, mount);
    }

    pub fn read(&mut self, paths: impl IntoIterator<Item: AsRef<Path>>) {
        paths
            .into_iter()
            .for_each(|path| self.add(path.as_ref(), Mount::Read(path.as_ref().into())));
    }

    pub fn write(&mut self, paths: impl IntoIterator<Item: AsRef<Path>>) {
        paths
            .into_iter()
            .for_each(|path| self.add(path.as_ref(), Mount::Write(path.as_ref().into())));
    }

    pub fn hide(&mut self, paths: impl IntoIterator<Item: AsRef<Path>>) {
        for path in paths.into_iter().filter(|path| path.as_ref().is_dir()) {
            self.add(path.as_ref(), Mount::Hide);
        }
    }

    pub fn has_all(&self, other: &Self) -> bool {
        other.0.iter().all(|mount| self.0.contains(mount))
    }

    /// The paths of the machine that can be changed from inside.
    pub fn writable(&self) -> Vec<PathBuf> {
        let source = |(_, mount): &(PathBuf, Mount)| match mount {
            Mount::Write(source) => Some(source.clone()),
            _ => None,
        };
        self.0.iter().filter_map(source).collect()
    }

    /// Outermost first, with none that is needless or unsafe.
    fn settled(&self) -> Vec<(PathBuf, Mount)> {
        let mut wanted = self.0.clone();
        wanted.sort_by_key(|(at, _)| at.components().count());
        let mut settled: Vec<(PathBuf, Mount)> = Vec::new();
        for (at, mount) in wanted {
            let around = settled.iter().filter(|(outer, _)| at.starts_with(outer));
            let (outer, around) = around
                .max_by_key(|(outer, _)| outer.components().count())
                .cloned()
                .unwrap_or(("/".into(), Mount::Private));
            let rest = at.strip_prefix(&outer).unwrap_or(&at).to_owned();
            let is_wanted = match (&around, &mount) {
                (Mount::Link(_), _) => false,
                (Mount::Private | Mount::Hide, Mount::Link(_)) => {
                    self.0.iter().filter(|(other, _)| other.starts_with(&at)).count() == 1
                }
                (Mount::Private | Mount::Hide, Mount::Hide) | (_, Mount::Link(_)) => false,
                (Mount::Private | Mount::Hide, _) => true,
                (Mount::Read(source), Mount::Read(own)) if source.join(&rest) == *own => false,
                (Mount::Read(source), _) => source.join(&rest).exists() && !has_link(source, &rest),
                (Mount::Write(source), _) => !has_link(source, &rest),
            };
            if !is_wanted {
                continue;
            }
            if let Mount::Write(source) = &around {
                let between: Vec<_> =
                    rest.ancestors().skip(1).filter(|part| part.parent().is_some()).collect();
                let existing = between.into_iter().rev().filter(|part| source.join(part).is_dir());
                settled.extend(
                    existing.map(|part| (outer.join(part), Mount::Write(source.join(part)))),
                );
            }
            settled.push((at, mount));
        }
        settled
    }

    pub(super) fn arguments(&self) -> Vec<OsString> {
        let mut arguments = Vec::<OsString>::new();
        let mut kernel = Some(["--proc", "/proc", "--dev", "/dev"].map(OsString::from));
        for (at, mount) in self.settled() {
            if at.parent().is_some() {
                arguments.extend(kernel.take().into_iter().flatten());
            }
            arguments.extend(match mount {
                Mount::Read(source) => vec!["--ro-bind".into(), source.into()],
                Mount::Write(source) => vec!["--bind".into(), source.into()],
                Mount::Private | Mount::Hide => vec!["--tmpfs".into()],
                Mount::Link(target) => vec!["--symlink".into(), OsString::from(target)],
            });
            arguments.push(at.into());
        }
        arguments.extend(["--remount-ro", "/"].map(OsString::from));
        arguments
    }
}

fn has_link(top: &Path, rest: &Path) -> bool {
    rest.ancestors().any(|part| part.parent().is_some() && top.join(part).is_symlink())
}

#[test]
fn what_lies_inside_a_writable_mount_is_pinned_and_never_reached_by_a_link() {
    let top = tempfile::tempdir().unwrap();
    let path = |name: &str| top.path().join(name);
    std::fs::create_dir_all(path("work/a/board")).unwrap();
    std::os::unix::fs::symlink("/etc", path("work/planted")).unwrap();
    let mut mounts = Mounts::default();
    mounts.hide([path("work/a/board")]);
    mounts.read([path("work/planted"), path("missing")]);
    mounts.write([path("work")]);
    let writable = |name| (path(name), Mount::Write(path(name)));
    assert_eq!(
        mounts.settled(),
        [writable("work"), writable("work/a"), (path("work/a/board"), Mount::Hide)]
    );
}
