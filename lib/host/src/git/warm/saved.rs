//! The record of a checkout's copy, and which commits can be checked on top of that.

use super::inputs::Inputs;
use super::mirror::Unchanged;
use kb_board::time::Time;
use kb_board::{Patterns, RunId};
use kb_git::Difference;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// What the copy has.
#[derive(Serialize, Deserialize)]
pub struct Saved {
    pub commit: String,
    /// A digest of all else that it depends on.
    pub origin: String,
    pub at: Time,
    /// Whether it has any file that git does not track.
    pub has_built: bool,
    /// The landing run that has saved its candidate, until that has become the target. No other may use it.
    pub only_for: Option<RunId>,
    pub inputs: Inputs,
    pub unchanged: Unchanged,
}

impl Saved {
    /// `copy` is the folder with its files.
    pub fn needs_setup_for(
        &self,
        differences: &BTreeMap<PathBuf, Difference>,
        copy: &Path,
    ) -> bool {
        let existed = |folder: &Path| copy.join(folder).is_dir();
        self.inputs.has_run()
            && differences.iter().any(|(path, one)| self.inputs.are_changed_by(path, one, existed))
    }

    /// Whether a build on top of this is as good as one from nothing, after these changes.
    pub fn can_follow(&self, differences: &BTreeMap<PathBuf, Difference>) -> bool {
        // Makefiles seldom name these among their prerequisites.
        let unnoticed =
            Patterns::of("*.h *.hh *.hpp *.hxx *.inc *.mk Makefile makefile GNUmakefile");
        differences.iter().all(|(path, Difference { old, new })| {
            let name = path.to_string_lossy();
            // What was built from a deleted file outlives it, and an installer leaves a package that is no longer listed.
            let leaves_something = new.is_none()
                || unnoticed.matches(&name)
                || (old.is_some()
                    && self.inputs.has_run()
                    && kb_ecosystems::is_read_by_installers(&name));
            let changes_other_files = path.ends_with(".gitattributes")
                || old.iter().chain(new).any(|entry| entry.is_submodule());
            !(changes_other_files || (self.has_built && leaves_something))
        })
    }
}
