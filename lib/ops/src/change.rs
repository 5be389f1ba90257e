//! Changing tasks that are on the board.

use crate::Client;
use crate::repo_choice::RepoChoice;
use crate::work::Terms;
use crate::workspaces::WorkspaceCheck;
use anyhow::Result;
use kb_board::rules::access::{Action, authorize};
use kb_board::rules::reopen::{self, Reopened};
use kb_board::rules::review::{self, Acceptance};
use kb_board::rules::{answer, archive, edit, link, notes, steer};
use kb_board::{Board, Field, Spec, Task, TaskRef, Tx};
use kb_host::sandbox::door;

#[derive(Debug, Clone)]
pub enum Change {
    Unblock,
    Answer(String),
    Release,
    Cancel,
    Accept(Terms),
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
        if let Change::Reject(text)
        | Change::Comment(text)
        | Change::Accept(Terms { summary: Some(text), .. }) = &mut change
        {
            self.mask([text]);
        }
        if let Change::Edit { spec, .. } = &mut change {
            // Git is not asked about a path that a sandbox has named.
            if door::is_call() && (spec.workspace.is_some() || spec.land.is_some()) {
                self.home
                    .open()?
                    .read(|tx| authorize(tx, &self.actor, Action::EditField("workspace"), None))?;
            }
            let mut workspaces = WorkspaceCheck::default();
            workspaces.check(spec)?;
            workspaces.note_branch(spec, None);
            let config = self.home.config().ok();
            config.iter().for_each(|config| RepoChoice::default().use_known_path(config, spec));
            self.check_reviewer(config.as_ref(), spec)?;
        }
        let mut board = self.home.open()?;
        // Git is asked before the board is locked.
        if let Change::Edit { spec, .. } = &change {
            self.check_edited_targets(&mut board, names, spec)?;
        }
        let mut acceptances = vec![Acceptance::default(); names.len()];
        if let Change::Accept(terms) = &change {
            acceptances = names
                .iter()
                .map(|name| self.acceptance(&mut board, name, terms))
                .collect::<Result<_>>()?;
        }
        let tasks: Vec<Task> = board.write(|tx| {
            names
                .iter()
                .zip(acceptances)
                .map(|(name, one)| self.apply(tx, name, &change, one))
                .collect()
        })?;
        let mut runs: Vec<_> =
            tasks.iter().filter_map(|task| task.run.or(task.landing_run())).collect();
        // A goal's tasks may have been stopped with it.
        if tasks.iter().any(Task::is_goal) {
            runs.extend(self.home.live_runs().unwrap_or_default());
        }
        runs.into_iter().for_each(|run| self.home.wake_pipe(run).wake());
        Ok(tasks)
    }

    /// As [`Client::change`], for one task.
    pub fn change_one(&self, name: TaskRef, change: Change) -> Result<Task> {
        Ok(self.change(&[name], change)?.remove(0))
    }

    fn check_edited_targets(
        &self,
        board: &mut Board,
        names: &[TaskRef],
        spec: &Spec,
    ) -> Result<()> {
        if spec.land.is_none() {
            return Ok(());
        }
        let config = self.home.config().ok();
        let mut workspaces = WorkspaceCheck::default();
        for name in names {
            let task = board.read(|tx| tx.named(name))?;
            let assignee = spec.assignee.as_deref().or(task.assignee.as_deref());
            let edited = Spec {
                workspace: spec.workspace.clone().or(task.workspace.clone()),
                land: spec.land.clone(),
                ..Spec::default()
            };
            let profile = config
                .as_ref()
                .and_then(|config| config.profile_in(assignee, edited.workspace.as_ref()));
            workspaces.check_target(&edited, profile.as_deref())?;
        }
        Ok(())
    }

    fn apply(
        &self,
        tx: &Tx,
        name: &TaskRef,
        change: &Change,
        acceptance: Acceptance,
    ) -> kb_board::Result<Task> {
        let by = &self.actor;
        match change {
            Change::Unblock => steer::unblock(tx, name, by),
            Change::Answer(text) => answer::answer(tx, name, text, by),
            Change::Release => steer::release(tx, name, by),
            Change::Cancel => steer::cancel(tx, name, by),
            Change::Accept(_) => review::accept(tx, name, acceptance, by),
            Change::Reject(reason) => review::reject(tx, name, reason, by),
            Change::Archive => archive::archive(tx, name, by),
            Change::Comment(body) => {
                notes::comment(tx, name, &by.name(), body.clone(), by)?;
                tx.named(name)
            }
            Change::Link(parent) => link::link(tx, parent, name, by),
            Change::Unlink(parent) => link::unlink(tx, parent, name, by),
            Change::Edit { spec, unset } => edit::edit(tx, name, Spec::clone(spec), unset, by),
        }
    }

    /// Reopens all of the tasks or none.
    pub fn reopen(&self, names: &[TaskRef], reason: Option<&str>) -> Result<Vec<Reopened>> {
        let reopen = |tx: &Tx, name| reopen::reopen(tx, name, reason, &self.actor);
        Ok(self.home.open()?.write(|tx| names.iter().map(|name| reopen(tx, name)).collect())?)
    }
}
