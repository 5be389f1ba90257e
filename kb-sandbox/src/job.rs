//! What to confine a command to: from a run's plan, or from the config.

use anyhow::{Context, Result};
use kb_board::{Lease, Network, RunId, invalid, text};
use kb_host::sandbox::Sandbox;
use kb_host::{Home, paths};
use std::collections::BTreeMap;
use std::path::PathBuf;

pub struct Job {
    pub home: Home,
    pub sandbox: Sandbox,
    pub workspace: PathBuf,
    /// The profile's variables and the run's, and those of the tick that must stay out.
    pub env: BTreeMap<String, String>,
    pub unset_env: Vec<String>,
    /// With one, the sandbox has a door.
    pub lease: Option<Lease>,
}

impl Job {
    pub fn of_run(
        home: Home,
        run: RunId,
        with_needs: bool,
        checkout: Option<PathBuf>,
    ) -> Result<Self> {
        let home = home.in_run(Some(run));
        let dir = home.run_dir(run);
        dir.dismiss_older_supervisor();
        let mut plan = dir.plan()?.context("the run has no plan")?;
        let mut sandbox = plan.sandbox.context("the run's plan has no sandbox")?;
        if !with_needs {
            sandbox.needs = Default::default();
        }
        if let Some(checkout) = checkout {
            // kb asks git there what the check has changed.
            sandbox.readable.push(checkout.join(".git"));
            plan.env.insert("KB_WORKSPACE".into(), checkout.display().to_string());
            plan.workspace = checkout;
        }
        Ok(Self {
            home,
            sandbox,
            workspace: plan.workspace,
            env: plan.env,
            unset_env: plan.unset_env,
            lease: Some(plan.lease),
        })
    }

    pub fn by_hand(home: Home, name: Option<&str>) -> Result<Self> {
        let config = home.config()?;
        let profile = config.profile(name).ok_or_else(|| {
            invalid!(
                "{} has no [profile.{}]",
                home.config_path().display(),
                name.unwrap_or_default()
            )
        })?;
        let workspace = paths::absolute(".".as_ref())?;
        Sandbox::check_workspace(&home, &workspace)?;
        // Only a board can keep anything.
        let state = home.sandboxes().join(format!("by-hand-{}", text::digest(&workspace)));
        let sandbox = Sandbox {
            confinement: profile.confinement.clone(),
            needs: profile.needs.clone(),
            caches: home.exists().then(|| Sandbox::caches_of(&home, name, &profile.confinement)),
            state: home.exists().then_some(state),
            ..Sandbox::default()
        };
        // A preset's placeholders mean something only in a run.
        let mut env = profile.env.clone();
        env.retain(|_, value| !value.contains("{{"));
        Ok(Self {
            home,
            sandbox,
            workspace,
            env,
            unset_env: profile.unset_env.clone(),
            lease: None,
        })
    }

    /// With the agent's own hosts, unless it is none at all.
    pub fn network(&self) -> Network {
        match self.sandbox.confinement.network.clone() {
            Network::Only(mut patterns) if !patterns.is_empty() => {
                patterns.extend(self.sandbox.needs.hosts.iter().flat_map(|host| host.parse()));
                Network::Only(patterns)
            }
            other => other,
        }
    }

    /// A variable as it would be with no sandbox.
    pub fn variable(&self, name: &str) -> Option<String> {
        self.env
            .get(name)
            .cloned()
            .or_else(|| std::env::var(name).ok())
            .filter(|value| !value.is_empty())
    }
}
