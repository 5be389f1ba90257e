//! A sandbox's package caches.
//!
//! Only the target's own commands write the project's. Any other command sees those with a
//! layer of its own on top, so what it fetches or changes reaches no check and no other task.

use crate::job::Job;
use crate::mounter::{self, Made, Wish};
use anyhow::{Context, Result};
use kb_host::launch::Part;
use kb_host::sandbox::{Mount, Mounts, Project};
use kb_host::{git, private_dir, remove_at_once, unlock_folders};
use std::fs::{self, File};
use std::os::fd::BorrowedFd;
use std::path::{Path, PathBuf};

/// Where they are, inside.
const PLACE: &str = "/var/cache/kb";

/// In the home directory, each of these is a link into that.
fn folders() -> impl Iterator<Item = &'static String> {
    kb_ecosystems::all().iter().flat_map(|ecosystem| &ecosystem.caches)
}

/// A layer that is still to be put over the project's caches.
pub struct Layer {
    lower: PathBuf,
    folder: PathBuf,
    /// The name of the kernel's scratch folder for this one mount.
    work: PathBuf,
    /// A shared lock, for as long as the sandbox lasts.
    _in_use: File,
}

pub fn add(job: &Job, mounts: &mut Mounts) -> Result<Option<Layer>> {
    let (Some(state), Some(home)) = (&job.sandbox.state, std::env::home_dir()) else {
        return Ok(None);
    };
    // Runs that share the folders must share their locks.
    for place in folders().chain(kb_ecosystems::all().iter().flat_map(|one| &one.locks)) {
        mounts.add(home.join(place), Mount::Link(Path::new(PLACE).join(name_of(place))));
    }
    let projects = job.sandbox.project.as_ref().map(Project::caches);
    let folder = match (job.part, &projects) {
        (Part::Target | Part::Setup, Some(caches)) => return add_alone(caches, mounts),
        (Part::Check, _) if job.is_in_checkout => git::added_packages(&job.workspace),
        (Part::Check, _) => {
            let folder = state.join("check-caches");
            remove_at_once(&folder)?;
            folder
        }
        _ => state.join("caches"),
    };
    let Some(lower) = projects.filter(|caches| caches.is_dir()) else {
        return add_alone(&folder.join("upper"), mounts);
    };
    let layer = Layer::prepare(lower, folder)?;
    // The overlay will cover both.
    mounts.add(Path::new(PLACE).join("lower"), Mount::Read(layer.lower.clone()));
    mounts.add(Path::new(PLACE).join("layer"), Mount::Write(layer.folder.clone()));
    Ok(Some(layer))
}

fn name_of(place: &str) -> String {
    place.trim_start_matches('.').replace('/', "-")
}

fn add_alone(caches: &Path, mounts: &mut Mounts) -> Result<Option<Layer>> {
    private_dir(caches)?;
    for place in folders() {
        // If a worker has put a link there, this fails and follows nothing.
        _ = fs::create_dir(caches.join(name_of(place)));
    }
    mounts.add(PLACE, Mount::Write(caches.into()));
    Ok(None)
}

impl Layer {
    fn prepare(lower: PathBuf, folder: PathBuf) -> Result<Self> {
        private_dir(&folder.join("upper"))?;
        let in_use = File::open(&folder)?;
        if in_use.try_lock().is_ok() {
            remove_at_once(&folder.join("work"))?;
        }
        in_use.lock_shared()?;
        let work = Path::new("work").join(std::process::id().to_string());
        private_dir(&folder.join(&work))?;
        Ok(Self { lower, folder, work, _in_use: in_use })
    }

    /// Some disks cannot hold a layer, as a container's own cannot. There a new one starts as a copy.
    pub fn mount(&self, namespace: BorrowedFd) -> Result<()> {
        let inside = Path::new(PLACE);
        let wish = Wish::Overlay {
            lower: inside.join("lower"),
            upper: inside.join("layer/upper"),
            work: inside.join("layer").join(&self.work),
            at: inside.into(),
        };
        let (made, _) =
            mounter::mount(namespace, &wish).context("cannot mount the package caches")?;
        // The kernel makes its scratch folders with no rights, which would keep `rm -r` from them.
        unlock_folders(&self.folder.join(&self.work));
        let upper = self.folder.join("upper");
        if matches!(made, Made::UpperAlone) && upper.read_dir()?.next().is_none() {
            // The target's own commands may be changing them, and what is missing is only fetched again.
            _ = git::copy_folder(&self.lower, &upper);
            folders().for_each(|place| _ = fs::create_dir(upper.join(name_of(place))));
        }
        Ok(())
    }
}
