//! The files that a job's sandbox has.

use crate::job::{Job, expanded};
use anyhow::Result;
use kb_board::{Network, text};
use kb_host::sandbox::{self, Mount, Mounts};
use kb_host::{Home, git, launch, private_dir};
use std::path::Path;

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
    if confinement.network == Network::Host {
        mounts.read(Path::new("/etc/resolv.conf").canonicalize());
    }
    add_needs(job, &mut mounts)?;
    Ok(mounts)
}

/// Only a workspace that kb has made has a record which can be trusted.
fn add_repository(job: &Job, mounts: &mut Mounts) -> Result<()> {
    let is_ours = job.workspace.ancestors().nth(2) == Some(job.home.path());
    if is_ours && let Some(record) = git::record(&job.workspace).read()? {
        mounts.hide([&record.repo]);
        match record.confined_to {
            Some(stores) => mounts.read(stores),
            None => mounts.read(git::Git::repository(&record.repo)?.stores()?),
        }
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
    let needs = job.needs();
    if let Some(state) = &job.sandbox.state {
        for folder in &needs.keep {
            let own = state.join(text::digest(folder));
            private_dir(&own)?;
            mounts.add(expanded(folder), Mount::Write(own));
        }
    }
    for path in &needs.read {
        mounts.add(expanded(path), Mount::Read(job.users_own(path)));
    }
    for path in &needs.write {
        mounts.add(expanded(path), Mount::Write(job.users_own(path)));
    }
    Ok(())
}
