//! Making a board, and its first config.

use crate::{Chosen, Client};
use anyhow::Result;
use kb_board::{Agent, Who};
use kb_config::Config;
use serde_json::json;
use std::path::Path;

const PLAIN: &str = include_str!("config.toml");

impl Client {
    /// Makes the board if there is none, and says whether it did.
    pub fn init(&self) -> Result<bool> {
        self.home.create(first_config)
    }

    /// As [`Client::init`], before a change that may be a board's first. A run has its board already.
    pub fn init_if_first(&self) -> Result<bool> {
        match self.actor.who {
            Who::Person(_) => self.init(),
            Who::Run(_) => Ok(false),
        }
    }

    /// As [`Client::init`], with the repository added to the config. Returns its name there too.
    /// A config to which nobody has added anything but `database` is written anew.
    pub fn init_with(&self, chosen: &Chosen) -> Result<(bool, String)> {
        let old = self.home.config_source()?;
        let first = first_config();
        let is_known =
            |line: &str| line.starts_with("database") || first.lines().any(|ours| ours == line);
        let is_untouched = old.lines().all(is_known);
        let (new, name) = if is_untouched {
            let database =
                Config::database(&old)?.map(|url| format!("database = {}\n", json!(url)));
            let top = PLAIN.split("\n# A profile does").next().unwrap_or(PLAIN);
            let name = chosen.free_name(&[]);
            (
                database.unwrap_or_default() + top + &chosen.table(&name) + &profiles(&chosen.repo),
                name,
            )
        } else {
            let config = self.home.config()?;
            let (mut new, name) = chosen.added_to(&old, &config)?;
            if config.profiles.is_empty() {
                new += &profiles(&chosen.repo);
            }
            (new, name)
        };
        self.home.config_from(&new)?;
        let is_new = self.home.create(|| new.clone())?;
        if self.home.config_source()? != new {
            self.home.replace_config(&new)?;
        }
        Ok((is_new, name))
    }
}

/// None of them is run to find that out.
fn agents_on_path() -> Vec<&'static str> {
    Agent::ALL
        .into_iter()
        .filter(|agent| *agent != Agent::Acp)
        .map(Agent::as_str)
        .filter(|name| which::which(name).is_ok())
        .collect()
}

fn first_config() -> String {
    PLAIN.to_owned() + &agents_on_path().into_iter().map(profile_head).collect::<String>()
}

fn profile_head(name: &str) -> String {
    format!(
        "\n# Found on PATH; `kb profile {name}` shows how it is run.\n[profile.{name}]\nagent = \"{name}\"\n"
    )
}

/// One for each agent on `PATH`, or else one to fill in.
fn profiles(repo: &Path) -> String {
    let keys = format!(
        "# Each task works in a private clone: of the repository that it was added in, or else of this one.
workspace = {}
# In a sandbox the agent runs any command, and can harm only its clone. It needs bubblewrap.
sandbox = true
# Each change waits for `kb accept` or `kb reject`. Its children start meanwhile.
review = true
stack = true
# A task that has landed loses its workspace and its branch after this long. Its logs stay.
gc_after = \"3d\"
",
        json!(format!("clone:{}", repo.display()))
    );
    let agents = agents_on_path();
    if agents.is_empty() {
        let head = "\n# No known agent is on PATH. Give this profile an `agent`, or a `command` of any program.\n\
[profile.coder]\n# command = [\"my-agent\", \"--prompt-file\", \"{brief}\"]\n";
        return head.to_owned() + &keys;
    }
    agents.into_iter().map(|name| profile_head(name) + &keys).collect()
}
