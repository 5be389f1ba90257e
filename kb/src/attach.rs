//! `kb attach`.

use crate::context::Context;
use anyhow::Result;
use kb_board::TaskRef;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Attach {
    /// The task, by id or key
    task: TaskRef,
    /// The file to copy, of at most 64 MiB
    file: PathBuf,
}

impl Attach {
    pub fn run(self, cx: &Context) -> Result<()> {
        let kept = cx.attach(&self.task, &self.file)?;
        cx.print(&kept, format_args!("Kept with task {} as {}", kept.task, kept.path))
    }
}
