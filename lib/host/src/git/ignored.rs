//! The files of a workspace that git ignores, such as `node_modules`. No commit holds them.

use super::record::usable_record;
use super::{Git, clone};
use crate::setup_mark;
use anyhow::{Context, Result};
use std::path::{Path, PathBuf};

pub struct Ignored {
    git: Git,
    pub paths: Vec<PathBuf>,
}

impl Ignored {
    /// `None` if there is no git workspace there.
    pub fn find(workspace: &Path) -> Result<Option<Self>> {
        let Some(known) = usable_record(workspace)? else { return Ok(None) };
        let git = clone::open(workspace, &known);
        let git = git.context("git cannot tell what its workspace ignores")?;
        let listing =
            ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];
        let mut paths: Vec<_> = git
            .paths(listing)?
            .iter()
            .map(|path| workspace.join(path).components().collect::<PathBuf>())
            .collect();
        paths.sort();
        paths.dedup_by(|inner, outer| inner.starts_with(outer));
        Ok(Some(Self { git, paths }))
    }

    /// A repository among them is left. If the task is reopened, `setup` runs again.
    pub fn remove(&self) -> Result<()> {
        setup_mark::remove(&self.git.dir)?;
        self.paths.iter().for_each(|path| crate::removal::unlock_folders(path));
        self.git.run(["clean", "--quiet", "--force", "-d", "-X"]).map(drop)
    }
}
