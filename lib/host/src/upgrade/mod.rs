//! What a change of format means for the board's directory.
//!
//! No worker carries on through one. The migration waits until the earlier release's runs have no
//! process left (`older_runs`), and then rewrites their files once (`files`). Each host does that
//! for its own directory, and notes it in the file `format`.

mod files;
mod older_runs;

use crate::{Home, linux};
use kb_board::store::{FORMAT, LiveRun};
use kb_board::{Board, Error, Result};
use std::fs::{self, File};
use std::os::unix::fs::FileExt;

pub(crate) const FORMAT_FILE: &str = "format";

impl Home {
    fn has_current_files(&self) -> bool {
        let stored = fs::read_to_string(self.dir.join(FORMAT_FILE)).unwrap_or_default();
        stored.trim().parse().is_ok_and(|format: u32| format >= FORMAT)
    }

    /// Any number of callers may race, and one that is cut off is finished by the next.
    pub(crate) fn migrate_files(&self, board: &mut Board) -> Result<()> {
        if self.has_current_files() {
            return Ok(());
        }
        // This migrates the database. If another host has done that, this one's runs may still be live.
        board.read(|_| Ok(()))?;
        LiveRun::refuse_any(&self.live_older_runs()?)?;
        let mut migrate = || -> anyhow::Result<()> {
            let path = self.dir.join(FORMAT_FILE);
            let mark = File::options().write(true).create(true).truncate(false).open(path)?;
            mark.lock()?;
            if !self.has_current_files() {
                files::carry_forward(self, board)?;
                linux::sync_file_system(&mark)?;
                mark.write_all_at(format!("{FORMAT}\n").as_bytes(), 0)?;
            }
            Ok(())
        };
        migrate().map_err(|why| Error::Unavailable(format!("cannot migrate its files: {why:#}")))
    }
}
