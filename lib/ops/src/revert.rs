//! Queuing the reverse of a landed change.

use crate::Client;
use anyhow::Result;
use kb_board::rules::access::{Action, authorize};
use kb_board::rules::revert;
use kb_board::{Status, Task, TaskRef, invalid};
use kb_host::git::{self, Git};

impl Client {
    /// Returns the task that does it, and what to tell the person.
    pub fn revert(&self, name: &TaskRef) -> Result<(Task, String)> {
        let mut board = self.home.open()?;
        let (old, run) = board.read(|tx| {
            authorize(tx, &self.actor, Action::ChooseWhatLands, Some(name))?;
            let task = tx.named(name)?;
            let run = tx.run(revert::landing_of(&task)?.run)?;
            Ok((task, run))
        })?;
        let (id, landed) = (old.id, revert::landing_of(&old)?);
        let repo = Git::repository(old.repo().unwrap_or("".as_ref()))?;
        if git::has_dropped(&repo, landed)? {
            return Err(invalid!(
                "{} no longer has task {id}, so there is nothing to revert",
                landed.target
            )
            .into());
        }
        let mut members = run.into_iter().flat_map(|run| run.batch).flat_map(|batch| batch.tasks);
        let method = members.find(|member| member.task == id).map(|member| member.method);
        let reverse = git::reverse_of(&repo, landed, method, old.work.as_ref())?.ok_or_else(|| {
            invalid!("the repository no longer has the work of task {id}; use `git revert` on what led up to {}", landed.commit)
        })?;
        let task = board.write(|tx| revert::revert(tx, name, landed, reverse, &self.actor))?;
        let told = match task.status {
            Status::Ready => {
                format!("Task {} reverts task {id}. It lands once a tick has checked it.", task.id)
            }
            status => format!("Task {} already reverts task {id}, and is {status}.", task.id),
        };
        Ok((task, told))
    }
}
