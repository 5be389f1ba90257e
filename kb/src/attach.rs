//! `kb attach`. The copy is on disk before the board names it, and never
//! replaces an earlier one of the same name.

use crate::context::Context;
use anyhow::Result;
use kb_board::rules::access::{Action, authorize};
use kb_board::rules::notes;
use kb_board::{Attachment, TaskRef, bounds, invalid};
use kb_host::private_dir;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct Attach {
    /// The task, by id or key
    task: TaskRef,
    /// The file to copy, of at most 64 MiB
    file: PathBuf,
}

impl Attach {
    pub fn run(self, cx: &Context) -> Result<()> {
        let kept = attach(cx, &self.task, &self.file)?;
        cx.print(&kept, format_args!("Kept with task {} as {}", kept.task, kept.path))
    }
}

pub fn attach(cx: &Context, task: &TaskRef, file: &Path) -> Result<Attachment> {
    let unreadable = |why: std::io::Error| invalid!("cannot read {}: {why}", file.display());
    let original = fs::metadata(file).map_err(unreadable)?;
    let name = file
        .file_name()
        .filter(|_| original.is_file())
        .map(|name| name.to_string_lossy().into_owned());
    let name = name.ok_or_else(|| {
        invalid!("{} is not a plain file; pack it into one first", file.display())
    })?;
    bounds::check_label("name", &name)?;
    bounds::check("file", original.len() as usize, bounds::ATTACHMENT)?;

    let mut board = cx.home.open()?;
    let task = board
        .read(|tx| {
            authorize(tx, &cx.actor, Action::Attach, Some(task))?;
            tx.named(task)
        })?
        .id;
    private_dir(&cx.home.attachments(task))?;
    let folder = tempfile::Builder::new().prefix("").tempdir_in(cx.home.attachments(task))?;
    let copy = folder.path().join(&name);
    let content = fs::read(file).map_err(unreadable)?;
    fs::write(&copy, &content)?;
    copy.ancestors().take(5).try_for_each(|path| File::open(path)?.sync_all())?;
    let path = copy.strip_prefix(cx.home.path())?.display().to_string();
    let attachment =
        Attachment { task, name, path, bytes: content.len() as i64, ..Attachment::default() };
    let kept = board.write(|tx| notes::attach(tx, attachment, &content, &cx.actor))?;
    _ = folder.keep();
    Ok(Attachment { path: copy.display().to_string(), ..kept })
}
