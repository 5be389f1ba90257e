//! Changing tasks that are on the board.

use crate::Client;
use crate::workspaces::WorkspaceCheck;
use anyhow::Result;
use kb_board::rules::{archive, edit, link, notes, review, steer};
use kb_board::{Comment, Field, Spec, Task, TaskRef, Tx};

#[derive(Debug, Clone)]
pub enum Change {
    Unblock,
    Release,
    Cancel,
    Accept,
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
            WorkspaceCheck::default().check(spec)?;
        }
        let tasks: Vec<Task> = self
            .home
            .open()?
            .write(|tx| names.iter().map(|name| self.apply(tx, name, &change)).collect())?;
        for run in tasks.iter().filter_map(|task| task.run) {
            self.home.wake_pipe(run).wake();
        }
        Ok(tasks)
    }

    /// As [`Client::change`], for one task.
    pub fn change_one(&self, name: TaskRef, change: Change) -> Result<Task> {
        Ok(self.change(&[name], change)?.remove(0))
    }

    fn apply(&self, tx: &Tx, name: &TaskRef, change: &Change) -> kb_board::Result<Task> {
        let by = &self.actor;
        match change {
            Change::Unblock => steer::unblock(tx, name, by),
            Change::Release => steer::release(tx, name, by),
            Change::Cancel => steer::cancel(tx, name, by),
            Change::Accept => review::accept(tx, name, by),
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
