//! What a call asks for. All of it is checked before any child starts.

use kb_board::rules::delegate::ChildSpec;
use kb_board::time::Window;
use kb_board::*;
use kb_cli::input;
use kb_config::Config;
use kb_host::{git, paths};
use schemars::JsonSchema;
use serde::Deserialize;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

const MOST_TASKS: usize = 100;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "an object with a `goal`, or with `tasks`")]
pub struct Request {
    pub goal: Option<String>,
    pub context: Option<String>,
    pub toolsets: Option<Vec<Toolset>>,
    pub role: Option<Role>,
    pub max_iterations: Option<NonZeroU32>,
    pub profile: Option<String>,
    pub model: Option<String>,
    pub timeout: Option<Window>,
    pub read_files: Option<Vec<PathBuf>>,
    pub worktree: Option<bool>,
    #[schemars(length(min = 1, max = MOST_TASKS))]
    pub tasks: Option<Vec<Request>>,
}

pub struct Child {
    pub spec: ChildSpec,
    pub read_files: Vec<PathBuf>,
}

impl Request {
    pub fn from_stdin() -> Result<Self> {
        let mut only = None;
        input::each_record(Path::new("-"), |line, request| match only.replace(request) {
            None => Ok(()),
            Some(_) => {
                Err(invalid!("line {line}: a call is one object; put several goals in `tasks`"))
            }
        })?;
        only.ok_or_else(|| {
            invalid!("stdin is empty; give a JSON object with a `goal`, or with `tasks`")
        })
    }

    pub fn or(mut self, defaults: &Self) -> Self {
        macro_rules! fill {
            ($($field:ident),*) => { $(self.$field = self.$field.or_else(|| defaults.$field.clone());)* };
        }
        fill!(goal, context, toolsets, role, max_iterations, profile, model, timeout, worktree);
        self.read_files
            .get_or_insert_default()
            .extend(defaults.read_files.iter().flatten().cloned());
        self
    }

    pub fn into_children(mut self, config: &Config, parent: Option<&Run>) -> Result<Vec<Child>> {
        match self.tasks.take() {
            None => Ok(vec![self.into_child(config, parent)?]),
            Some(_) if self.goal.is_some() => {
                Err(invalid!("give either `goal` or `tasks`, not both"))
            }
            Some(tasks) if !(1..=MOST_TASKS).contains(&tasks.len()) => {
                Err(invalid!("`tasks` has {} entries; a call takes 1 to {MOST_TASKS}", tasks.len()))
            }
            Some(tasks) => {
                let child = |(at, task): (usize, Self)| {
                    task.or(&self)
                        .into_child(config, parent)
                        .map_err(|error| error.at(format_args!("`tasks[{at}]`")))
                };
                tasks.into_iter().enumerate().map(child).collect()
            }
        }
    }

    fn into_child(self, config: &Config, parent: Option<&Run>) -> Result<Child> {
        if self.tasks.is_some() {
            return Err(invalid!("a task cannot hold `tasks`; make it an orchestrator"));
        }
        let goal = self.goal.as_deref().map(str::trim).filter(|goal| !goal.is_empty());
        let goal =
            goal.ok_or_else(|| invalid!("there is no `goal`; say what the child should do"))?;
        let mut body = format!("# Goal\n\n{goal}");
        if let Some(context) = self.context.filter(|context| !context.trim().is_empty()) {
            body += &format!("\n\n## Context\n\n{context}");
        }
        bounds::check_text("goal` with `context", Some(&body))?;

        let name = self.profile.or_else(|| parent?.profile.clone());
        let name = name.ok_or_else(|| invalid!("name a `profile`, since the caller has none"))?;
        if config.profiles.get(&name).is_none_or(|profile| profile.command.is_none()) {
            let known: Vec<_> = config.profiles.keys().collect();
            return Err(invalid!(
                "`profile`: config.toml has no [profile.{name}] with an agent or a command; it has {known:?}"
            ));
        }

        if self.worktree == Some(true) && parent.is_some_and(|parent| parent.sandbox.is_some()) {
            return Err(invalid!(
                "`worktree`: in a sandbox a child works in your own directory; leave that out"
            ));
        }
        let here = paths::absolute(Path::new("."))?;
        let (workspace, base) = if self.worktree == Some(true) {
            let (repo, commit) = git::place_of(&here)
                .map_err(|error| kb_board::Error::from(error).at("`worktree`"))?;
            (Workspace::Clone(repo), Some(commit))
        } else {
            (Workspace::Dir(here), None)
        };
        let spec = Spec {
            title: goal.lines().next().map(|line| text::head(line, 200).into()),
            body: Some(body),
            assignee: Some(name),
            workspace: Some(workspace),
            base,
            model: self.model,
            max_runtime: self.timeout,
            max_iterations: self.max_iterations,
            ..Spec::default()
        };
        spec.check_new()?;
        let toolsets = self.toolsets.map_or_else(Toolsets::all, Into::into);
        let spec = ChildSpec { task: spec, role: self.role.unwrap_or(Role::Leaf), toolsets };
        Ok(Child { spec, read_files: self.read_files.unwrap_or_default() })
    }
}
