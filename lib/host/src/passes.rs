//! What this host keeps for the passes over each repository's forge.

use crate::{Home, private_dir};
use kb_board::{Result, Tx, text};
use kb_config::Config;
use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

/// The repositories that have a label to look for, or a task that is followed.
pub fn repos_with_a_forge(tx: &Tx, config: Option<&Config>) -> Result<BTreeSet<PathBuf>> {
    let listed = config.iter().flat_map(|config| &config.repos);
    let labelled = listed.filter(|repo| repo.own.forge.label.is_some());
    Ok(labelled.map(|repo| repo.path.clone()).chain(tx.followed_repos()?).collect())
}

impl Home {
    /// It has the forge's latest answers, and may be deleted at any time.
    pub fn forge_cache(&self, repo: &Path) -> PathBuf {
        self.path().join("forge").join(text::digest(&repo)).with_extension("json")
    }

    /// The file that a pass holds a lock on.
    pub fn forge_lock(&self, repo: &Path) -> io::Result<File> {
        private_dir(&self.path().join("forge"))?;
        File::create(self.forge_cache(repo).with_extension("lock"))
    }
}
