//! Adding tasks. All of a batch is checked before the board is touched.

use crate::Client;
use crate::workspaces::WorkspaceCheck;
use anyhow::Result;
use kb_board::rules::add::{self, Added};
use kb_board::{Spec, Workspace, at_line};

pub struct Batch {
    pub tasks: Vec<Added>,
    /// These were the first, so the board was made for them.
    pub made_board: bool,
}

impl Client {
    pub fn add(&self, mut specs: Vec<Spec>) -> Result<Batch> {
        let mut workspaces = WorkspaceCheck::default();
        for spec in &mut specs {
            if spec.command.is_some() && spec.branch.is_none() && spec.base.is_none() {
                spec.workspace.get_or_insert_with(|| Workspace::Dir(".".into()));
            }
            spec.check_new().and_then(|()| workspaces.check(spec)).map_err(at_line(spec.line))?;
        }
        let made_board = self.init_if_first()?;
        let tasks = self.home.open()?.write(|tx| add::add(tx, specs, &self.actor))?;
        Ok(Batch { tasks, made_board })
    }
}
