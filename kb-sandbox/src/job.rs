//! What to confine a command to: from a run's plan, or from the config.

use anyhow::{Context, Result};
use kb_board::{HostPattern, Hosts, Lease, Network, RunId, Workspace, invalid, text};
use kb_config::Needs;
use kb_host::launch::Part;
use kb_host::sandbox::{self, Project, Sandbox};
use kb_host::{Home, paths, virtualenvs};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub struct Job {
    pub home: Home,
    pub sandbox: Sandbox,
    pub part: Part,
    pub workspace: PathBuf,
    /// Whether that is a check's checkout.
    pub is_in_checkout: bool,
    /// The profile's variables and the run's, and those of the tick that must stay out.
    pub env: BTreeMap<String, String>,
    pub unset_env: Vec<String>,
    pub lease: Option<Lease>,
}

impl Job {
    pub fn of_run(home: Home, run: RunId, part: Part, checkout: Option<PathBuf>) -> Result<Self> {
        let home = home.in_run(Some(run));
        let dir = home.run_dir(run);
        dir.dismiss_older_supervisor();
        let mut plan = dir.plan()?.context("the run has no plan")?;
        let mut sandbox = plan.sandbox.take().context("the run's plan has no sandbox")?;
        let is_in_checkout = checkout.is_some();
        if let Some(checkout) = checkout {
            // kb asks git there what the check has changed.
            sandbox.readable.push(checkout.join(".git"));
            plan.env.extend(plan.variables_in(&checkout));
            plan.workspace = checkout;
        }
        Ok(Self {
            home,
            sandbox,
            part,
            is_in_checkout,
            workspace: plan.workspace,
            env: plan.env,
            unset_env: plan.unset_env,
            lease: Some(plan.lease),
        })
    }

    /// With `rehearsed`, it is as a survey of that repository is.
    pub fn by_hand(home: Home, name: Option<&str>, rehearsed: Option<PathBuf>) -> Result<Self> {
        let config = home.config()?;
        let workspace = paths::absolute(".".as_ref())?;
        let here = config
            .repos
            .iter()
            .filter(|repo| workspace.starts_with(&repo.path))
            .max_by_key(|repo| &repo.path);
        let repo = rehearsed.clone().or(here.map(|repo| repo.path.clone())).map(Workspace::Clone);
        let profile = &*config.profile_in(name, repo.as_ref()).ok_or_else(|| {
            invalid!(
                "{} has no [profile.{}]",
                home.config_path().display(),
                name.unwrap_or_default()
            )
        })?;
        Sandbox::check_workspace(&home, &workspace)?;
        // Only a board can keep anything.
        let state = home.sandboxes().join(format!("by-hand-{}", text::digest(&workspace)));
        let repo = repo.as_ref().or(profile.workspace.as_ref()).and_then(Workspace::repo);
        let preparation = sandbox::preparation(repo, profile, Some(&profile.confinement));
        let sandbox = Sandbox {
            confinement: profile.confinement.clone(),
            needs: profile.needs.clone(),
            agent: profile.agent,
            project: Some(Project::of(&home, &preparation)),
            state: home.exists().then_some(state),
            programs: profile.named_programs().map(Into::into).collect(),
            readable: rehearsed.iter().map(|_| workspace.join(".git")).collect(),
            ..Sandbox::default()
        };
        // A preset's placeholders mean something only in a run.
        let mut env = profile.env.clone();
        env.retain(|_, value| !value.contains("{{"));
        let python =
            rehearsed.as_ref().and_then(|repo| virtualenvs::python_path(repo, &workspace, &env));
        env.extend(python);
        Ok(Self {
            home,
            sandbox,
            part: if rehearsed.is_some() { Part::Target } else { Part::Worker },
            is_in_checkout: false,
            workspace,
            env,
            unset_env: profile.unset_env.clone(),
            lease: None,
        })
    }

    pub fn has_door(&self) -> bool {
        self.lease.is_some() && !self.sandbox.is_for_commands_only
    }

    /// Only the worker gets any of it.
    pub fn needs(&self) -> Needs {
        if self.part == Part::Worker { self.sandbox.needs.clone() } else { Needs::default() }
    }

    /// With the agent's own hosts, and with what "project" stands for.
    pub fn network(&self) -> Network {
        let configured = &self.sandbox.confinement.network;
        let Network::Only(mut patterns) = configured.clone() else { return configured.clone() };
        patterns.extend(self.needs().hosts.iter().flat_map(|host| host.parse()));
        if self.project_to_teach().is_some() {
            patterns.push(HostPattern { hosts: Hosts::Public, port: None });
        } else if configured.has_project() {
            patterns.extend(self.sandbox.project.iter().flat_map(Project::hosts));
        }
        Network::Only(patterns)
    }

    /// The project, if each public host that this command reaches becomes one of its hosts.
    pub fn project_to_teach(&self) -> Option<&Project> {
        let teaches = self.part == Part::Target && self.sandbox.confinement.network.has_project();
        self.sandbox.project.as_ref().filter(|_| teaches)
    }

    /// A variable as it would be with no sandbox.
    pub fn variable(&self, name: &str) -> Option<String> {
        let inherited = || {
            std::env::var(name).ok().filter(|_| !self.unset_env.iter().any(|unset| unset == name))
        };
        self.env.get(name).cloned().or_else(inherited).filter(|value| !value.is_empty())
    }

    /// Where the user has a file that `needs` names.
    pub fn users_own(&self, path: &Path) -> PathBuf {
        let moved = |(folder, name): (&PathBuf, &String)| {
            Some(self.folder_in(name)?.join(path.strip_prefix(folder).ok()?))
        };
        self.sandbox.needs.moved_by.iter().find_map(moved).unwrap_or_else(|| expanded(path))
    }

    /// Where the user has the program's login, if they have one.
    pub fn login_file(&self) -> Option<PathBuf> {
        let login = self.sandbox.needs.login.as_ref()?;
        let file = match login.folder_variable.as_ref().and_then(|name| self.folder_in(name)) {
            Some(folder) => folder.join(login.file.file_name()?),
            None => self.users_own(&login.file),
        };
        file.is_file().then_some(file)
    }

    fn folder_in(&self, variable: &str) -> Option<PathBuf> {
        paths::absolute(self.variable(variable)?.as_ref()).ok()
    }
}

/// Links are not followed, so that the path is the same inside.
pub fn expanded(path: &Path) -> PathBuf {
    match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.into(),
    }
}
