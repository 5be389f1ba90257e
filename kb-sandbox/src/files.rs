//! The files that a job's sandbox has.

use crate::job::Job;
use anyhow::Result;
use kb_board::{Network, text};
use kb_host::sandbox::{self, CERTIFICATES, Mount, Mounts};
use kb_host::{Home, git, launch, paths, private_dir};
use std::path::{Path, PathBuf};

/// Where the profile's caches are, inside.
const CACHES: &str = "/var/cache/kb";
/// In the home directory, each of these is a link into that. They hold packages, and no settings.
const CACHE_FOLDERS: [&str; 12] = [
    ".cache",
    ".cargo/registry",
    ".cargo/git",
    ".npm",
    ".local/share/pnpm/store",
    ".yarn/berry/cache",
    ".bun/install/cache",
    "go/pkg",
    ".m2/repository",
    ".gradle/caches",
    ".gradle/wrapper",
    ".nuget/packages",
];
/// Runs that share cargo's folders must share its locks.
const CACHE_FILES: [&str; 2] = [".cargo/.package-cache", ".cargo/.package-cache-mutate"];

pub fn of(job: &Job) -> Result<Mounts> {
    let confinement = &job.sandbox.confinement;
    let mut mounts = Mounts::system();
    mounts.hide(Home::named_root().ok().and_then(|root| root.canonicalize().ok()));
    mounts.hide([job.home.path()]);
    add_repository(job, &mut mounts)?;
    mounts.read(confinement.sandbox_read.iter().map(|path| expanded(path)));
    mounts.write(confinement.sandbox_write.iter().map(|path| expanded(path)));
    mounts.write([&job.workspace]);
    add_programs(job, &mut mounts)?;
    mounts.read(&job.sandbox.readable);
    mounts.read(
        CERTIFICATES
            .iter()
            .filter_map(|name| job.variable(name))
            .filter(|path| path.starts_with('/')),
    );
    if confinement.network == Network::Host {
        mounts.read(Path::new("/etc/resolv.conf").canonicalize());
    }
    add_needs(job, &mut mounts)?;
    add_caches(job, &mut mounts)?;
    Ok(mounts)
}

/// Links are not followed, so that the path is the same inside.
fn expanded(path: &Path) -> PathBuf {
    match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.into(),
    }
}

/// Only a workspace that kb has made has a record which can be trusted.
fn add_repository(job: &Job, mounts: &mut Mounts) -> Result<()> {
    let is_ours = job.workspace.ancestors().nth(2) == Some(job.home.path());
    if is_ours && let Some(record) = git::record(&job.workspace).read()? {
        mounts.hide([record.repo]);
        mounts.read(record.confined_to.unwrap_or_default());
    }
    Ok(())
}

/// The folders of the `PATH` are read-only even inside the workspace, since kb runs what is in them.
fn add_programs(job: &Job, mounts: &mut Mounts) -> Result<()> {
    let folders = sandbox::absolute_folders(job.variable("PATH").unwrap_or_default().as_ref());
    let mut found = sandbox::toolchains(&folders, &job.sandbox.programs, &mounts.writable());
    found.insert(launch::tools_dir()?);
    found.retain(|path| !job.home.path().starts_with(path) && *path != job.workspace);
    mounts.read(found);
    mounts.read([std::env::current_exe()?]);
    Ok(())
}

fn add_needs(job: &Job, mounts: &mut Mounts) -> Result<()> {
    let needs = &job.sandbox.needs;
    if let Some(state) = &job.sandbox.state {
        for folder in &needs.keep {
            let own = state.join(text::digest(folder));
            private_dir(&own)?;
            mounts.add(expanded(folder), Mount::Write(own));
        }
    }
    let users_own = |path: &PathBuf| {
        let moved = |(folder, name): (&PathBuf, &String)| {
            Some(
                paths::absolute(job.variable(name)?.as_ref())
                    .ok()?
                    .join(path.strip_prefix(folder).ok()?),
            )
        };
        needs.moved_by.iter().find_map(moved).unwrap_or_else(|| expanded(path))
    };
    for path in &needs.read {
        mounts.add(expanded(path), Mount::Read(users_own(path)));
    }
    for path in &needs.write {
        mounts.add(expanded(path), Mount::Write(users_own(path)));
    }
    Ok(())
}

fn add_caches(job: &Job, mounts: &mut Mounts) -> Result<()> {
    let (Some(caches), Some(home)) = (&job.sandbox.caches, std::env::home_dir()) else {
        return Ok(());
    };
    private_dir(caches)?;
    mounts.add(CACHES, Mount::Write(caches.clone()));
    for place in CACHE_FOLDERS.into_iter().chain(CACHE_FILES) {
        let name = place.trim_start_matches('.').replace('/', "-");
        // If a worker has put a link there, this fails and follows nothing.
        if CACHE_FOLDERS.contains(&place) {
            _ = std::fs::create_dir(caches.join(&name));
        }
        mounts.add(home.join(place), Mount::Link(Path::new(CACHES).join(name)));
    }
    Ok(())
}
