//! Adding tasks. All of a batch is checked before the board is touched.

use crate::Client;
use crate::workspaces::WorkspaceCheck;
use anyhow::Result;
use kb_board::rules::add::{self, Added};
use kb_board::rules::lease;
use kb_board::{RunKind, Spec, Workspace, at_line, invalid};
use kb_host::paths;
use kb_host::sandbox::{Sandbox, door};

pub struct Batch {
    pub tasks: Vec<Added>,
    /// These were the first, so the board was made for them.
    pub made_board: bool,
}

impl Client {
    pub fn add(&self, mut specs: Vec<Spec>) -> Result<Batch> {
        let is_planner = self.settle_for_run(&mut specs)?;
        let mut workspaces = WorkspaceCheck::default();
        // A config that cannot be read is reported by the tick, and must not cost a task.
        let config = self.home.config().ok();
        for spec in &mut specs {
            if spec.command.is_some() && spec.branch.is_none() && spec.base.is_none() {
                spec.workspace.get_or_insert_with(|| Workspace::Dir(".".into()));
            }
            spec.check_new().and_then(|()| workspaces.check(spec)).map_err(at_line(spec.line))?;
            let profile =
                config.as_ref().and_then(|config| config.profile(spec.assignee.as_deref()));
            let by_default = profile.and_then(|profile| profile.workspace.as_ref());
            workspaces.note_branch(spec, by_default);
            workspaces.check_target(spec, profile).map_err(at_line(spec.line))?;
            self.check_reviewer(config.as_ref(), spec).map_err(at_line(spec.line))?;
            if spec.plan.is_some() {
                let name = spec.assignee.as_deref().ok_or_else(|| {
                    invalid!("a goal needs an `assignee`: the profile that plans it")
                })?;
                self.check_profile(config.as_ref(), "planner", name)?;
            } else if is_planner && let Some(name) = &spec.assignee {
                self.check_profile(config.as_ref(), "task", name).map_err(at_line(spec.line))?;
            }
            let is_sandboxed = profile.is_some_and(|profile| profile.sandbox);
            if is_sandboxed
                && matches!(spec.workspace.as_ref().or(by_default), Some(Workspace::Worktree(_)))
            {
                return Err(at_line(spec.line)(invalid!("{}", Sandbox::NO_WORKTREE)).into());
            }
            // With parents, it starts from their work alone.
            if spec.workspace.as_ref().or(by_default).is_some_and(Workspace::is_clone)
                && spec.parents.iter().all(Vec::is_empty)
            {
                spec.base = spec.base.take().or(spec.queued_on.clone());
            }
        }
        let made_board = self.init_if_first()?;
        let tasks = self.home.open()?.write(|tx| add::add(tx, specs, &self.actor))?;
        Ok(Batch { tasks, made_board })
    }

    /// Gives tasks what they inherit from the run that adds them, and says whether that is a planner.
    /// It comes before git is asked about any path that a sandbox has named.
    fn settle_for_run(&self, specs: &mut [Spec]) -> Result<bool> {
        let Some(lease) = self.actor.lease() else { return Ok(false) };
        Ok(self.home.open()?.read(|tx| {
            let run = lease::run_of(tx, lease)?;
            let own = tx.outline(run.task)?.workspace.unwrap_or(Workspace::Scratch);
            // These directories stand for its own workspace.
            let mut aliases = vec![self.home.copy(run.task)];
            aliases.extend(door::is_call().then(|| self.home.workspace(run.task, &own)));
            for spec in specs {
                spec.workspace = spec
                    .workspace
                    .take()
                    .map(paths::anchored)
                    .transpose()
                    .map_err(at_line(spec.line))?;
                if spec
                    .workspace
                    .as_ref()
                    .and_then(Workspace::path)
                    .is_some_and(|path| aliases.iter().any(|alias| alias == path))
                {
                    spec.workspace = Some(own.clone());
                }
                if run.sandbox.is_some() {
                    add::confine(tx, &run, spec, &self.actor).map_err(at_line(spec.line))?;
                }
                add::inherit(tx, &run, spec)?;
            }
            Ok(run.kind == RunKind::Plan)
        })?)
    }
}
