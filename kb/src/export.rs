//! `kb export` and `kb backup`: one consistent state of the whole board.

use crate::context::Context;
use anyhow::{Context as _, Result};
use kb_board::store::{FORMAT, Item};
use kb_board::{Error, invalid};
use kb_cli::output;
use kb_host::paths;
use serde_json::json;
use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Seek, Write};
use std::path::PathBuf;

/// It goes through a file, so that a slow reader holds no transaction open.
pub fn export(cx: &Context) -> Result<()> {
    let mut board = cx.home.open()?;
    let mut spool = BufWriter::new(tempfile::tempfile_in(cx.home.path())?);
    let mut write = |item: Item| {
        let line = output::json_line(&item).map_err(std::io::Error::other);
        line.and_then(|line| spool.write_all(line.as_bytes()))
            .map_err(|why| Error::Unavailable(why.to_string()))
    };
    let mut items = 1;
    write(Item::Board { format: FORMAT })?;
    board.read(|tx| tx.each_item(&mut |item| write(item).map(|()| items += 1)))?;
    write(Item::End { items })?;
    let mut spool = BufReader::with_capacity(1 << 16, spool.into_inner()?);
    spool.rewind()?;
    while let chunk @ [_, ..] = spool.fill_buf()? {
        let length = output::bytes(chunk).map(|()| chunk.len())?;
        spool.consume(length);
    }
    Ok(())
}

#[derive(clap::Args)]
pub struct Backup {
    /// The file to write; it can stand in for a board's board.db
    file: PathBuf,
    /// Replace the file if it is there
    #[arg(long)]
    force: bool,
}

impl Backup {
    /// The file appears whole or not at all.
    pub fn run(self, cx: &Context) -> Result<()> {
        let mut board = cx.home.open()?;
        let file = paths::absolute(&self.file)?;
        let folder = file.parent().unwrap_or(&file);
        if file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"board.db"))
            && file.exists()
        {
            return Err(
                invalid!("{} may be a live board's; choose another name", file.display()).into()
            );
        }
        if file.is_dir() || (file.exists() && !self.force) {
            return Err(invalid!(
                "{} is there already; choose another name, or give --force to replace a file",
                file.display()
            )
            .into());
        }
        let draft = tempfile::NamedTempFile::new_in(folder)
            .map_err(|why| invalid!("cannot write in {}: {}", folder.display(), why.kind()))?;
        let draft = draft.into_temp_path();
        board.back_up(&draft)?;
        File::open(&draft)?.sync_all()?;
        draft.persist(&file).with_context(|| format!("cannot write {}", file.display()))?;
        File::open(folder)?.sync_all()?;
        let bytes = file.metadata()?.len();
        cx.print(
            json!({"kind": "backup", "path": file, "bytes": bytes}),
            format_args!("Wrote {}.", file.display()),
        )
    }
}
