//! Keeping a file with a task. The copy is on disk before the board names it,
//! and never replaces an earlier one of the same name.

use crate::Client;
use anyhow::Result;
use kb_board::rules::access::{Action, authorize};
use kb_board::rules::notes;
use kb_board::{Attachment, TaskRef, bounds, invalid};
use kb_host::linux::fifo::NO_WAIT;
use kb_host::private_dir;
use kb_host::sandbox::door;
use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

impl Client {
    pub fn attach(&self, task: &TaskRef, file: &Path) -> Result<Attachment> {
        let unreadable = |why: std::io::Error| invalid!("cannot read {}: {why}", file.display());
        let opened = door::open(file, NO_WAIT).map_err(unreadable)?;
        let original = opened.metadata().map_err(unreadable)?;
        if !original.is_file() {
            return Err(
                invalid!("{} is not a plain file; pack it into one first", file.display()).into()
            );
        }
        let name = file.file_name().unwrap_or_default().to_string_lossy().into_owned();
        bounds::check_label("name", &name)?;
        bounds::check("file", original.len() as usize, bounds::ATTACHMENT)?;

        let mut board = self.home.open()?;
        let task = board.read(|tx| {
            authorize(tx, &self.actor, Action::Attach, Some(task))?;
            tx.id_of(task)
        })?;
        private_dir(&self.home.attachments(task))?;
        let folder = tempfile::Builder::new().prefix("").tempdir_in(self.home.attachments(task))?;
        let copy = folder.path().join(&name);
        let mut content = Vec::new();
        opened.take(bounds::ATTACHMENT as u64 + 1).read_to_end(&mut content).map_err(unreadable)?;
        bounds::check("file", content.len(), bounds::ATTACHMENT)?;
        fs::write(&copy, &content)?;
        copy.ancestors().take(5).try_for_each(|path| File::open(path)?.sync_all())?;
        let path = copy.strip_prefix(self.home.path())?.display().to_string();
        let attachment =
            Attachment { task, name, path, bytes: content.len() as i64, ..Attachment::default() };
        board.upload(task, &attachment.path, &content, |_| Ok(()))?;
        let kept = board.write(|tx| notes::attach(tx, attachment, &self.actor))?;
        _ = folder.keep();
        Ok(Attachment { path: copy.display().to_string(), ..kept })
    }
}
