//! Queuing the reverse of a landed change.

use crate::Client;
use anyhow::Result;
use kb_board::rules::access::{Action, authorize};
use kb_board::rules::{archive, revert};
use kb_board::{Change, Status, Task, TaskRef, invalid, text};
use kb_host::git::{self, Git};

impl Client {
    /// Returns the task that does it, and what to tell the person.
    pub fn revert(&self, name: &TaskRef) -> Result<(Task, String)> {
        let mut board = self.home.open()?;
        let mut old = board.read(|tx| {
            authorize(tx, &self.actor, Action::ChooseWhatLands, Some(name))?;
            tx.named(name)
        })?;
        let (id, recorded) = (old.id, revert::landing_of(&old)?.clone());
        let repo = Git::repository(old.repo().unwrap_or("".as_ref()))?;
        if git::has_dropped(&repo, &recorded)? {
            let Some(rebased) = git::after_rebase(&repo, &recorded)? else {
                return Err(invalid!(
                    "{} no longer has {}, the commit of task {id}; if it has that change in another commit, use `git revert`",
                    recorded.target,
                    text::head(&recorded.commit, 12)
                )
                .into());
            };
            board.write(|tx| archive::note_rebase(tx, id, &recorded, &rebased))?;
            old.landed = Some(rebased);
        }
        let landed = revert::landing_of(&old)?;
        let Change { base, commit } = revert::reverse_of(&old)?;
        if let (None, Some(work)) = (&landed.before, &old.work) {
            let run = board.read(|tx| tx.chosen_run(id, Some(work.run)))?;
            self.home.restore_commits(&mut board, &run, &repo)?;
        }
        if [&base, &commit].iter().any(|id| repo.commit(id).is_none()) {
            return Err(invalid!(
                "the repository no longer has the work of task {id}; use `git revert` on {}",
                landed.commit
            )
            .into());
        }
        let task = board.write(|tx| revert::revert(tx, name, landed, &self.actor))?;
        let mut told = match task.status {
            Status::Ready if task.gate.suspended.is_some() => {
                format!("Task {} reverts task {id}. It lands once a tick has checked it.", task.id)
            }
            Status::Ready => format!(
                "Task {} reverts task {id}. It stops for your review once it is checked.",
                task.id
            ),
            status => format!("Task {} already reverts task {id}, and is {status}.", task.id),
        };
        if let Some(earlier) = old.landing.as_ref().and_then(|landing| landing.earlier.as_ref()) {
            told += &format!(
                " What task {id} landed before it was reopened, as {}, stays.",
                earlier.commit
            );
        }
        Ok((task, told))
    }
}
