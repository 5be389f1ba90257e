//! The workspace of a run whose changes are thrown away: a reviewer's or a planner's.

use super::disposable::Disposable;
use super::{Checkout, Git, record};
use crate::{private_dir, remove_whole, setup_mark};
use anyhow::Result;
use kb_git::command::{checked, copy};
use serde::{Deserialize, Serialize};
use std::fs::File;
use std::path::{Path, PathBuf};

/// A part of the run's plan.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ThrowawayCopy {
    pub path: PathBuf,
    pub of: Original,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Original {
    Folder(PathBuf),
    /// A task's work, whose change from `base` is written to the file `patch`.
    Work {
        checkout: Checkout,
        base: String,
        commit: String,
        patch: PathBuf,
    },
    /// What a task would start from: its base, merged with its parents' work, with any markers.
    Start(Checkout),
}

impl ThrowawayCopy {
    /// What it is a clone of, if it is one.
    pub fn checkout(&self) -> Option<&Checkout> {
        match &self.of {
            Original::Folder(_) => None,
            Original::Work { checkout, .. } | Original::Start(checkout) => Some(checkout),
        }
    }

    /// Whatever was in its place goes.
    pub fn make(&self) -> Result<()> {
        Self::discard(&self.path)?;
        private_dir(self.path.parent().unwrap_or(&self.path))?;
        let checkout = match &self.of {
            Original::Folder(folder) => return copy(&Git::at(folder), folder, &self.path),
            Original::Work { checkout, .. } | Original::Start(checkout) => checkout,
        };
        let repo = Git::repository(&checkout.repo)?;
        checkout.bundles.iter().try_for_each(|bundle| repo.unbundle(bundle))?;
        let commit = match &self.of {
            Original::Work { base, commit, patch, .. } => {
                checked(repo.readable_patch(base, commit).stdout(File::create(patch)?).output()?)?;
                commit.clone()
            }
            _ => checkout.first_footing(&repo)?.base,
        };
        let Checkout { branch, copy, is_sandboxed, .. } = checkout;
        Disposable { repo: &repo, path: &self.path, branch, copy, is_sandboxed: *is_sandboxed }
            .make(&commit)
            .map(drop)
    }

    pub fn discard(path: &Path) -> Result<()> {
        setup_mark::remove(path)?;
        remove_whole(path)?;
        if let Some(known) = record(path).read()? {
            known.release()?;
            record(path).remove()?;
        }
        Ok(())
    }
}
