//! Noting what `setup` writes in a task's workspace, so that a [`Draft`] can leave that out.
//!
//! A file counts as the worker's again as soon as it differs from what `setup` left.

use super::record::Written;
use super::{Checkout, Draft, Record, record};
use anyhow::Result;

impl Checkout {
    /// Makes `setup` due again if it is another command, or the work now stands on other files.
    pub(super) fn doubt_setup(&self, known: &mut Record) -> Result<()> {
        let Some(setup) = &self.setup else { return Ok(()) };
        let now = kb_board::text::digest(&(&known.base, &known.persons_commit, setup));
        if known.set_up_for.replace(now.clone()).is_some_and(|last| last != now) {
            crate::setup_mark::remove(&self.path)?;
        }
        Ok(())
    }

    /// The tree that the workspace has, if `setup` is about to run.
    pub(super) fn before_setup(&self, known: &Record, is_new: bool) -> Result<Option<String>> {
        if self.setup.is_none() || crate::setup_mark::of(&self.path).exists() {
            return Ok(None);
        }
        Ok(Some(if is_new {
            known.git(&self.path).tree_of("HEAD")?
        } else {
            Draft::read(&self.path, known.clone())?.files.tree
        }))
    }

    /// Once `setup` has ended, however it did.
    pub fn note_setup(&self) -> Result<()> {
        let file = record(&self.path);
        let Some(mut known) = file.read()?.filter(|known| known.run == self.run) else {
            return Ok(());
        };
        let Some(before) = known.before_setup.take() else { return Ok(()) };
        let draft = Draft::read(&self.path, known.clone())?;
        let is_from_base = before == draft.git().tree_of(&known.base)?;
        for (path, difference) in draft.git().differences(&before, &draft.files.tree)? {
            let Some(path) = path.to_str() else { continue };
            // As a lock file does, it may follow from the worker's change, and so belong to the work.
            let is_part_of_work = !is_from_base
                && !known.by_setup.contains_key(path)
                && draft.git().object(&format!("{}:{path}", known.base)).is_some();
            if !is_part_of_work
                && known.by_setup.get(path).is_none_or(|earlier| earlier.entry != difference.new)
            {
                known.by_setup.insert(path.into(), Written { entry: difference.new, is_from_base });
            }
        }
        file.write_synced(&known)
    }
}
