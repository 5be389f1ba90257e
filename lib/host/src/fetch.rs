//! Bringing here what the board holds for a task: its files, and commits that the repository may lack.

use crate::git::Git;
use crate::{Home, private_dir};
use anyhow::{Result, ensure};
use kb_board::{Attachment, Board, Run, text};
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

    /// Writes a bundle with a run's commits into `folder`, if `repo` may lack them.
    /// That is so if it ran on another host, or if `kb gc --landed` has moved them to the board.
    pub fn fetch_bundles(
        &self,
        board: &mut Board,
        run: &Run,
        repo: &Path,
        folder: &Path,
    ) -> Result<Vec<PathBuf>> {
        let mut bundles = Vec::new();
        for name in board.read(|tx| tx.collected_bundles(run.task))? {
            // The task may have landed in another repository than the one that asks.
            let bundle = write_bundle(board, run, &name, folder)?;
            bundles.extend(bundle.filter(|file| !Git::at(repo).lacks_base_of(file)));
        }
        bundles.extend(self.fetch_foreign_bundle(board, run, folder)?);
        Ok(bundles)
    }

    /// As [`Home::fetch_bundles`], but only for a run of another host.
    pub fn fetch_foreign_bundle(
        &self,
        board: &mut Board,
        run: &Run,
        folder: &Path,
    ) -> Result<Option<PathBuf>> {
        if self.has(run, &self.host_id()?)? {
            return Ok(None);
        }
        write_bundle(board, run, &Run::bundle_name(run.id), folder)
    }

    /// Lets `repo` see a run's commits, and adds nothing to the repository.
    pub fn fetch_commits(&self, board: &mut Board, run: &Run, repo: &Git) -> Result<()> {
        let folder = tempfile::tempdir()?;
        let bundles = self.fetch_bundles(board, run, &repo.dir, folder.path())?;
        bundles.iter().try_for_each(|bundle| repo.read_bundle(bundle).map(drop))
    }

    /// Puts a run's commits into the repository, for another process to find.
    pub fn restore_commits(&self, board: &mut Board, run: &Run, repo: &Git) -> Result<()> {
        let folder = tempfile::tempdir()?;
        let bundles = self.fetch_bundles(board, run, &repo.dir, folder.path())?;
        bundles.iter().try_for_each(|bundle| repo.unbundle(bundle))
    }
}

fn write_bundle(
    board: &mut Board,
    run: &Run,
    name: &str,
    folder: &Path,
) -> Result<Option<PathBuf>> {
    let Some(bytes) = board.read(|tx| tx.blob(run.task, name))? else { return Ok(None) };
    let path = folder.join(format!("{}.bundle", text::digest(&(run.task, name))));
    std::fs::write(&path, bytes)?;
    Ok(Some(path))
}
