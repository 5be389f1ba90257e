//! The files of variables that no task can need any more.

use crate::context::Context;
use anyhow::Result;
use kb_board::{Board, time::Time};
use kb_host::if_exists;
use std::fs;
use std::time::Duration;

/// A file is written before its tasks are on the board.
const YOUNG: Duration = Duration::from_secs(600);

/// Those of tasks that finished before `cutoff` go.
pub fn remove_unused(cx: &Context, board: &mut Board, cutoff: Time) -> Result<()> {
    let Some(files) = if_exists(fs::read_dir(cx.home.variables_folder()))? else { return Ok(()) };
    let wanted = board.read(|tx| tx.kept_env_files(cutoff))?;
    for file in files {
        let file = file?;
        let name = file.file_name().to_string_lossy().into_owned();
        let is_old = file.metadata()?.modified()?.elapsed().is_ok_and(|age| age > YOUNG);
        if is_old && !wanted.contains(&name) {
            if_exists(fs::remove_file(file.path()))?;
        }
    }
    Ok(())
}
