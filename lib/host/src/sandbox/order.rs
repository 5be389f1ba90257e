//! The sandbox that a run asks for.

use super::Project;
use crate::Home;
use kb_board::{Confinement, Network, Result, invalid};
use kb_config::Needs;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

/// Inside a sandbox: the socket that leads to the board, and the proxy's port on loopback.
pub const DOOR: &str = "/dev/kb-door";
pub const PROXY_PORT: u16 = 19999;

/// A part of a run's plan.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Sandbox {
    pub confinement: Confinement,
    pub needs: Needs,
    pub agent: Option<kb_board::Agent>,
    /// Files of the board that the brief points to, and the programs that the config names.
    pub readable: Vec<PathBuf>,
    pub programs: Vec<PathBuf>,
    pub project: Option<Project>,
    /// The task's own folder, with its `needs.keep` and what it adds to the package caches.
    pub state: Option<PathBuf>,
    /// The run has no sandbox, and this one is only for the commands that a `.kb.toml` gave. It has no door.
    #[serde(default)]
    pub is_for_commands_only: bool,
}

impl Sandbox {
    /// Refuses a workspace that would leave nothing to protect.
    pub fn check_workspace(home: &Home, workspace: &Path) -> Result<()> {
        let own_home = dirs::home_dir().and_then(|path| path.canonicalize().ok());
        let is_too_much = workspace.parent().is_none()
            || workspace == home.path()
            || own_home.as_deref() == Some(workspace);
        if is_too_much {
            return Err(invalid!(
                "{} is the root, your home or the board, and cannot be a sandbox's workspace; name a folder of its own",
                workspace.display()
            ));
        }
        Ok(())
    }
}

/// What points a program to the proxy. Loopback is the sandbox's own, unless all of the machine's is allowed.
pub fn proxy_variables(network: &Network) -> Vec<(String, String)> {
    if *network == Network::Host {
        return Vec::new();
    }
    let has_all_loopback =
        network.patterns().iter().any(|pattern| pattern.is_loopback() && pattern.port.is_none());
    let direct = if has_all_loopback { "" } else { "localhost,127.0.0.1,::1" };
    let proxy = format!("http://127.0.0.1:{PROXY_PORT}");
    let both_cases = |(name, value): (&str, &str)| {
        [name.to_owned(), name.to_lowercase()].map(|name| (name, value.to_owned()))
    };
    let variables = [("HTTP_PROXY", &*proxy), ("HTTPS_PROXY", &proxy), ("NO_PROXY", direct)];
    variables
        .into_iter()
        .flat_map(both_cases)
        .chain([("NODE_USE_ENV_PROXY".into(), "1".into())])
        .collect()
}
