//! Adding tasks. All of a batch is checked before the board is changed.

use crate::Client;
use crate::doubts::Samples;
use crate::repo_choice::RepoChoice;
use crate::spool::Spool;
use crate::workspaces::WorkspaceCheck;
use kb_board::rules::access::{Action, authorize};
use kb_board::rules::add::{self, Added};
use kb_board::rules::{lease, schedule};
use kb_board::time::When;
use kb_board::{Board, KeptEnv, Result, RunKind, Schedule, Spec, Workspace, at_line, invalid};
use kb_config::Config;
use kb_host::sandbox::door;
use kb_host::{Variables, linux, paths};
use std::sync::Arc;

pub struct Batch {
    pub tasks: Vec<Added>,
    /// These were the first, so the board was made for them.
    pub made_board: bool,
    pub warnings: Vec<String>,
}

/// A batch that is being read.
pub struct NewTasks<'a> {
    client: &'a Client,
    variables: &'a Variables,
    /// A config that cannot be read is reported by the tick, and must not cost a task.
    config: Option<Config>,
    /// Opened only for a run, whose tasks inherit from its own.
    board: Option<Board>,
    workspaces: WorkspaceCheck,
    repos: RepoChoice,
    samples: Samples,
    wants_variables: bool,
    spool: Spool,
}

impl Client {
    pub fn add(&self, specs: Vec<Spec>) -> anyhow::Result<Batch> {
        let variables = Variables::default();
        let mut tasks = self.new_tasks(&variables)?;
        specs.into_iter().try_for_each(|spec| tasks.push(spec))?;
        tasks.add()
    }

    /// Each task gets `variables`, but a `path` alone is only for those with a command.
    pub fn new_tasks<'a>(&'a self, variables: &'a Variables) -> Result<NewTasks<'a>> {
        Ok(NewTasks {
            client: self,
            variables,
            config: self.home.config().ok(),
            board: self.actor.lease().map(|_| self.home.open()).transpose()?,
            workspaces: WorkspaceCheck::default(),
            repos: RepoChoice::default(),
            samples: Samples::default(),
            wants_variables: false,
            spool: Spool::new(),
        })
    }

    /// Makes a recurring task. Returns it, and any warnings.
    pub fn schedule(
        &self,
        mut spec: Spec,
        every: &str,
        variables: &Variables,
    ) -> anyhow::Result<(Schedule, Vec<String>)> {
        let mut tasks = self.new_tasks(variables)?;
        tasks.prepare(&mut spec)?;
        schedule::check(&spec, every, linux::now().wall)?;
        self.init_if_first()?;
        spec.kept_env = tasks.keep_variables()?;
        let schedule =
            self.home.open()?.write(|tx| schedule::add(tx, &spec, every, &self.actor))?;
        Ok((schedule, tasks.warnings()))
    }
}

impl NewTasks<'_> {
    pub fn push(&mut self, mut spec: Spec) -> Result<()> {
        self.prepare(&mut spec).map_err(at_line(spec.line))?;
        if let Some(clock @ When::Clock(_)) = spec.not_before {
            spec.not_before = Some(When::At(clock.resolve(linux::now().wall)));
        }
        self.spool.push(spec)
    }

    /// Puts all on the board, or none.
    pub fn add(mut self) -> anyhow::Result<Batch> {
        let Client { home, actor } = self.client;
        let made_board = self.client.init_if_first()?;
        let kept = self.keep_variables()?;
        let equip = |spec: Spec| {
            let kept_env = if self.gets_variables(&spec) { kept.clone() } else { None };
            Spec { kept_env, ..spec }
        };
        let read = || Ok(self.spool.read()?.map(|spec| spec.map(equip)));
        let tasks = home.open()?.write(|tx| add::add_from(tx, read, actor))?;
        Ok(Batch { tasks, made_board, warnings: self.warnings() })
    }

    fn warnings(&self) -> Vec<String> {
        let doubts = self.client.doubts(self.config.as_ref(), self.samples.all(), self.variables);
        doubts.into_iter().chain(self.repos.warning.clone()).collect()
    }

    fn gets_variables(&self, spec: &Spec) -> bool {
        self.variables.are_required() || (self.variables.path.is_some() && spec.command.is_some())
    }

    fn keep_variables(&mut self) -> anyhow::Result<Option<Arc<KeptEnv>>> {
        let Client { home, actor } = self.client;
        if !self.wants_variables {
            return Ok(None);
        }
        if let Some(board) = &mut self.board {
            board.read(|tx| authorize(tx, actor, Action::GiveVariables, None))?;
        }
        Ok(Some(home.keep(self.variables)?.into()))
    }

    /// Checks a task, and settles its defaults.
    fn prepare(&mut self, spec: &mut Spec) -> Result<()> {
        let is_planner = self.settle_for_run(spec)?;
        if spec.command.is_some() && spec.branch.is_none() && spec.base.is_none() {
            spec.workspace.get_or_insert_with(|| Workspace::Dir(".".into()));
        }
        spec.check_new()?;
        self.workspaces.check(spec)?;
        let config = self.config.as_ref();
        let own = config.and_then(|config| config.profile(spec.assignee.as_deref()));
        let by_default = own.and_then(|profile| profile.workspace.as_ref());
        // A run's tasks have inherited their place.
        if self.board.is_none() && spec.workspace.is_none() {
            match config {
                Some(config) => self.repos.choose(config, spec),
                None => self.refuse_to_guess_repo()?,
            }
        }
        self.workspaces.note_branch(spec, by_default);
        if let Some(config) = config.filter(|_| !door::is_call()) {
            self.repos.use_known_path(config, spec);
        }
        let profile = config.and_then(|config| {
            config.profile_in(spec.assignee.as_deref(), spec.workspace.as_ref())
        });
        let profile = profile.as_deref();
        self.workspaces.check_target(spec, profile)?;
        self.client.check_reviewer(config, spec)?;
        if spec.plan.is_some() {
            let name = spec.assignee.as_deref();
            let name = name
                .ok_or_else(|| invalid!("a goal needs an `assignee`: the profile that plans it"))?;
            self.client.check_profile(config, "planner", name)?;
        } else if is_planner && let Some(name) = &spec.assignee {
            self.client.check_profile(config, "task", name)?;
        }

        let workspace = spec.workspace.as_ref().or(by_default);
        // With parents, it starts from their work alone.
        if workspace.and_then(Workspace::repo).is_some() && spec.parents.iter().all(Vec::is_empty) {
            spec.base = spec.base.take().or(spec.queued_on.clone());
        }
        self.samples.note(spec);
        self.wants_variables |= self.gets_variables(spec);
        Ok(())
    }

    /// While a config that lists repositories cannot be read, a task might go to the wrong one.
    fn refuse_to_guess_repo(&self) -> Result<()> {
        let home = &self.client.home;
        let has_repos =
            |source: String| source.lines().any(|line| line.trim_start().starts_with("[repo"));
        if home.config_source().is_ok_and(has_repos) { home.config().map(drop) } else { Ok(()) }
    }

    /// Gives a task what it inherits from the run that adds it, and says whether that is a planner.
    /// It comes before git is asked about any path that a sandbox has named.
    fn settle_for_run(&mut self, spec: &mut Spec) -> Result<bool> {
        let Client { home, actor } = self.client;
        let (Some(lease), Some(board)) = (actor.lease(), &mut self.board) else { return Ok(false) };
        board.read(|tx| {
            let run = lease::run_of(tx, lease)?;
            let own = tx.outline(run.task)?.workspace.unwrap_or(Workspace::Scratch);
            // These directories stand for its own workspace.
            let mut aliases = vec![home.copy(run.task)];
            aliases.extend(door::is_call().then(|| home.workspace(run.task, &own)));
            spec.workspace = spec.workspace.take().map(paths::anchored).transpose()?;
            let path = spec.workspace.as_ref().and_then(Workspace::path);
            if aliases.iter().any(|alias| Some(&**alias) == path) {
                spec.workspace = Some(own);
            }
            if run.sandbox.is_some() {
                add::confine(tx, &run, spec, actor)?;
            }
            // A worktree of the repository that its gate is for is that repository.
            if let Some(kb_board::Inherited { repo, .. }) = tx.outline(run.task)?.gate_to_hand_on()
                && let Some(Workspace::Clone(named)) = &mut spec.workspace
                && kb_host::git::is_same_repository(named, &repo)
            {
                *named = repo;
            }
            add::inherit(tx, &run, spec)?;
            Ok(run.kind == RunKind::Plan)
        })
    }
}
