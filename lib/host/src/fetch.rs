//! Bringing here what a task left on the board from another host, or before a restore.

use crate::git::Git;
use crate::{Home, private_dir};
use anyhow::{Result, ensure};
use kb_board::{Attachment, Board, Run};
use std::io::Write;
use std::path::{Path, PathBuf};

impl Home {
    /// The attachment's file, which is written from the board if it is not here.
    pub fn fetch(&self, board: &mut Board, attachment: &Attachment) -> Result<PathBuf> {
        ensure!(
            attachment.is_in_place(),
            "attachment {} has a path outside its folder",
            attachment.id
        );
        let path = self.path().join(&attachment.path);
        if !path.exists()
            && let Some(bytes) = board.read(|tx| tx.blob(attachment.task, &attachment.path))?
        {
            let folder = path.parent().unwrap_or(&path);
            private_dir(folder)?;
            let mut draft = tempfile::NamedTempFile::new_in(folder)?;
            draft.write_all(&bytes)?;
            draft.persist(&path)?;
        }
        Ok(path)
    }

    /// Writes a run's git bundle into `folder`, if it ran elsewhere and left one.
    pub fn fetch_bundle(
        &self,
        board: &mut Board,
        run: &Run,
        folder: &Path,
    ) -> Result<Option<PathBuf>> {
        if self.has(run, &self.host_id()?)? {
            return Ok(None);
        }
        let Some(bytes) = board.read(|tx| tx.blob(run.task, &Run::bundle_name(run.id)))? else {
            return Ok(None);
        };
        let path = folder.join(format!("run-{}.bundle", run.id));
        std::fs::write(&path, bytes)?;
        Ok(Some(path))
    }

    /// Makes a run's commits known to this host's copy of the repository.
    pub fn fetch_commits(&self, board: &mut Board, run: &Run, repo: &Git) -> Result<()> {
        let folder = tempfile::tempdir()?;
        self.fetch_bundle(board, run, folder.path())?
            .map_or(Ok(()), |bundle| repo.unbundle(&bundle))
    }
}
