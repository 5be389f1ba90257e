//! Adding tasks. All of a batch is checked before the board is touched.

use crate::Client;
use crate::workspaces::WorkspaceCheck;
use anyhow::Result;
use kb_board::rules::access::{Action, authorize};
use kb_board::rules::add::{self, Added};
use kb_board::rules::{lease, schedule};
use kb_board::{RunKind, Schedule, Spec, Workspace, at_line, invalid};
use kb_host::sandbox::{Sandbox, door};
use kb_host::{Variables, linux, paths};

pub struct Batch {
    pub tasks: Vec<Added>,
    /// These were the first, so the board was made for them.
    pub made_board: bool,
    pub warnings: Vec<String>,
}

impl Client {
    pub fn add(&self, specs: Vec<Spec>) -> Result<Batch> {
        self.add_with(specs, &Variables::default())
    }

    /// Each task gets `variables`, but a `path` alone is only for those with a command.
    pub fn add_with(&self, mut specs: Vec<Spec>, variables: &Variables) -> Result<Batch> {
        let warnings = self.prepare(&mut specs, variables)?;
        let made_board = self.init_if_first()?;
        self.keep(&mut specs, variables)?;
        let tasks = self.home.open()?.write(|tx| add::add(tx, specs, &self.actor))?;
        Ok(Batch { tasks, made_board, warnings })
    }

    /// Makes a recurring task. Returns it, and any warnings.
    pub fn schedule(
        &self,
        spec: Spec,
        every: &str,
        variables: &Variables,
    ) -> Result<(Schedule, Vec<String>)> {
        let mut specs = [spec];
        let warnings = self.prepare(&mut specs, variables)?;
        schedule::check(&specs[0], every, linux::now().wall)?;
        self.init_if_first()?;
        self.keep(&mut specs, variables)?;
        Ok((
            self.home.open()?.write(|tx| schedule::add(tx, &specs[0], every, &self.actor))?,
            warnings,
        ))
    }

    fn keep(&self, specs: &mut [Spec], variables: &Variables) -> Result<()> {
        let wants = |spec: &Spec| {
            variables.are_required() || (variables.path.is_some() && spec.command.is_some())
        };
        if !specs.iter().any(wants) {
            return Ok(());
        }
        if self.actor.lease().is_some() {
            self.home.open()?.read(|tx| authorize(tx, &self.actor, Action::GiveVariables, None))?;
        }
        let kept = std::sync::Arc::new(self.home.keep(variables)?);
        specs
            .iter_mut()
            .filter(|spec| wants(spec))
            .for_each(|spec| spec.kept_env = Some(kept.clone()));
        Ok(())
    }

    /// Checks the tasks, settles their defaults, and returns what looks like a mistake in them.
    fn prepare(&self, specs: &mut [Spec], variables: &Variables) -> Result<Vec<String>> {
        let is_planner = self.settle_for_run(specs)?;
        let mut workspaces = WorkspaceCheck::default();
        // A config that cannot be read is reported by the tick, and must not cost a task.
        let config = self.home.config().ok();
        for spec in &mut *specs {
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
        Ok(self.doubts(config.as_ref(), specs, variables))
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
