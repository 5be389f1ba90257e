//! What must be readable for the programs on a `PATH` to run.
//!
//! A folder's parent may be anything, such as `~/.cargo` with its tokens. So only
//! those of its neighbours are taken that toolchains are known to use.

use super::is_program;
use super::mounts::SYSTEM;
use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

const BESIDE_BIN: [&str; 6] = ["lib", "lib64", "libexec", "include", "pyvenv.cfg", "tools/image"];
/// Of pyenv, rbenv, asdf and mise.
const BESIDE_SHIMS: [&str; 8] =
    ["versions", "installs", "plugins", "bin", "libexec", "version", "pyenv.d", "rbenv.d"];
/// One of these beside `bin` shows that all there is one toolchain: conda, Go, Java or Rust.
const WHOLE_TOOLCHAIN: [&str; 4] = ["conda-meta", "go.env", "lib/jvm.cfg", "lib/rustlib"];
const MOST_LINKS: usize = 8;

struct Search<'a> {
    home: PathBuf,
    writable: &'a [PathBuf],
    found: BTreeSet<PathBuf>,
}

/// `programs` are files that may be off the `PATH`. Nothing in `writable` is followed, since a worker may have put it there.
pub fn toolchains(
    folders: &[PathBuf],
    programs: &[PathBuf],
    writable: &[PathBuf],
) -> BTreeSet<PathBuf> {
    let home = dirs::home_dir().unwrap_or_default();
    let mut search = Search { home, writable, found: BTreeSet::new() };
    folders.iter().for_each(|folder| search.add_folder(folder));
    programs
        .iter()
        .filter(|program| program.is_absolute())
        .for_each(|program| search.add_program(program));
    let Search { home, mut found, .. } = search;
    found.retain(|path| !home.starts_with(path));
    found
}

impl Search<'_> {
    fn is_writable(&self, path: &Path) -> bool {
        self.writable.iter().any(|place| path.starts_with(place))
    }

    fn add_folder(&mut self, folder: &Path) {
        // Only these two of the system's folders are likely to have links that lead out of it.
        let is_system = SYSTEM.iter().any(|top| folder.starts_with(top))
            && !["/usr/local", "/opt"].iter().any(|top| folder.starts_with(top));
        if is_system
            || !folder.is_dir()
            || !self.found.insert(folder.into())
            || self.is_writable(folder)
        {
            return;
        }
        self.add_neighbours(folder);
        if folder.join("rustup").exists() {
            self.found.insert(
                std::env::var_os("RUSTUP_HOME").map_or(self.home.join(".rustup"), Into::into),
            );
        }
        let entries = folder.read_dir().into_iter().flatten().flatten();
        for link in entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink())) {
            self.add_program(&link.path());
        }
    }

    fn add_neighbours(&mut self, folder: &Path) {
        let Some(top) = folder.parent() else { return };
        let is_shared = top == self.home || top == self.home.join(".local");
        let mut names = Vec::new();
        if folder.ends_with("shims") {
            names.extend(BESIDE_SHIMS);
        } else if folder.ends_with("bin") {
            if !is_shared && WHOLE_TOOLCHAIN.iter().any(|sign| top.join(sign).exists()) {
                self.found.insert(top.into());
            }
            names.extend(BESIDE_BIN);
            names.extend((!is_shared).then_some("share"));
        }
        self.found.extend(names.into_iter().map(|name| top.join(name)));
    }

    /// Takes each link on the way to the program, and the package that each is in.
    fn add_program(&mut self, program: &Path) {
        let mut path = program.to_owned();
        for _ in 0..MOST_LINKS {
            if !is_program(&path) || self.is_writable(&path) {
                return;
            }
            let folder = path.parent().unwrap_or(&path).to_owned();
            match path.ancestors().filter(|above| above.ends_with("node_modules")).last() {
                Some(packages) => _ = self.found.insert(packages.into()),
                None if folder.ends_with("bin") => self.add_folder(&folder),
                None => _ = self.found.insert(path.clone()),
            }
            let Ok(target) = path.read_link() else { return };
            path = without_dots(&folder.join(target));
        }
    }
}

fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => _ = plain.pop(),
            part => plain.push(part),
        }
    }
    plain
}
