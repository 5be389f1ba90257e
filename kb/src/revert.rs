//! `kb revert`.

use crate::context::Context;
use anyhow::Result;
use kb_board::TaskRef;

#[derive(clap::Args)]
pub struct Revert {
    /// The id or key of a task that has landed
    task: TaskRef,
}

impl Revert {
    pub fn run(self, cx: &Context) -> Result<()> {
        let (task, told) = cx.revert(&self.task)?;
        cx.print(&task, told)
    }
}
