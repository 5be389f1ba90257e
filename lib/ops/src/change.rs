//! Changing tasks that are on the board.

use crate::Client;
use crate::workspaces::WorkspaceCheck;
use anyhow::Result;
use kb_board::rules::reopen::{self, Reopened};
use kb_board::rules::review::{self, Acceptance};
use kb_board::rules::{archive, edit, link, notes, steer};
use kb_board::{Comment, Field, Spec, Task, TaskRef, Tx, Work};

#[derive(Debug, Clone)]
pub enum Change {
    Unblock,
    Release,
    Cancel,
    /// With the commit that the work must still be.
    Accept(Option<String>),
    /// With the reason.
    Reject(String),
    Archive,
    /// Wait for this parent.
    Link(TaskRef),
    Unlink(TaskRef),
    Edit {
        spec: Box<Spec>,
        unset: Vec<Field>,
    },
    Comment(String),
}

impl Client {
    /// Changes all of the tasks or none, and wakes their supervisors.
    pub fn change(&self, names: &[TaskRef], mut change: Change) -> Result<Vec<Task>> {
        if let Change::Edit { spec, .. } = &mut change {
            let mut workspaces = WorkspaceCheck::default();
            workspaces.check(spec)?;
            workspaces.note_branch(spec, None);
        }
        let mut board = self.home.open()?;
        // Git is asked before the board is locked.
        let mut news = vec![None; names.len()];
        if let Change::Accept(_) = change {
            news = names
                .iter()
                .map(|name| self.work_to_accept(&mut board, name))
                .collect::<Result<_>>()?;
        }
        let tasks: Vec<Task> = board.write(|tx| {
            names.iter().zip(news).map(|(name, work)| self.apply(tx, name, &change, work)).collect()
        })?;
        for run in tasks.iter().filter_map(|task| task.run) {
            self.home.wake_pipe(run).wake();
        }
        Ok(tasks)
    }

    /// As [`Client::change`], for one task.
    pub fn change_one(&self, name: TaskRef, change: Change) -> Result<Task> {
        Ok(self.change(&[name], change)?.remove(0))
    }

    fn apply(
        &self,
        tx: &Tx,
        name: &TaskRef,
        change: &Change,
        work: Option<Work>,
    ) -> kb_board::Result<Task> {
        let by = &self.actor;
        match change {
            Change::Unblock => steer::unblock(tx, name, by),
            Change::Release => steer::release(tx, name, by),
            Change::Cancel => steer::cancel(tx, name, by),
            Change::Accept(commit) => {
                review::accept(tx, name, Acceptance { commit: commit.clone(), work }, by)
            }
            Change::Reject(reason) => review::reject(tx, name, reason, by),
            Change::Archive => archive::archive(tx, name, by),
            Change::Link(parent) => link::link(tx, parent, name, by),
            Change::Unlink(parent) => link::unlink(tx, parent, name, by),
            Change::Edit { spec, unset } => edit::edit(tx, name, Spec::clone(spec), unset, by),
            Change::Comment(body) => {
                notes::comment(tx, name, &by.name(), body.clone(), by)?;
                tx.named(name)
            }
        }
    }

    /// Reopens all of the tasks or none.
    pub fn reopen(&self, names: &[TaskRef], reason: Option<&str>) -> Result<Vec<Reopened>> {
        let reopen = |tx: &Tx, name| reopen::reopen(tx, name, reason, &self.actor);
        Ok(self.home.open()?.write(|tx| names.iter().map(|name| reopen(tx, name)).collect())?)
    }

    /// As [`Change::Comment`], for a caller that names the author or wants the comments back.
    pub fn comment(
        &self,
        names: &[TaskRef],
        body: &str,
        author: Option<String>,
    ) -> Result<Vec<Comment>> {
        let author = author.unwrap_or_else(|| self.actor.name());
        let comment = |tx: &Tx, name| notes::comment(tx, name, &author, body.into(), &self.actor);
        Ok(self.home.open()?.write(|tx| names.iter().map(|name| comment(tx, name)).collect())?)
    }
}
