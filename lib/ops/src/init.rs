//! Making a board, and its first config.

use crate::Client;
use anyhow::Result;
use kb_board::{Agent, Argv, Who, invalid};
use kb_config::Config;
use kb_host::git::Git;
use kb_host::{paths, sandbox};
use serde::Serialize;
use serde_json::json;
use std::path::{Path, PathBuf};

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

    /// As [`Client::init`]. It replaces a config only if nobody has set anything there but `database`.
    pub fn init_with(&self, chosen: &Recommended) -> Result<bool> {
        let old = self.home.config_source()?;
        let database = Config::database(&old)?.map(|url| format!("database = {}\n", json!(url)));
        let new = database.unwrap_or_default() + &chosen.config();
        let known = [&*new, &first_config()].join("\n");
        let is_known = |line: &&str| {
            line.starts_with("database") || settings(&known).any(|other| other == *line)
        };
        if let Some(line) = settings(&old).find(|line| !is_known(line)) {
            let key = line.split('=').next().unwrap_or_default().trim();
            return Err(invalid!(
"{} has settings of its own, such as `{key}`; move it aside, or name a new board with --board",
self.home.config_path().display()
).into());
        }
        let is_new = self.home.create(|| new.clone())?;
        if !settings(&self.home.config_source()?).eq(settings(&new)) {
            self.home.replace_config(&new)?;
        }
        Ok(is_new)
    }
}

/// The lines of a config that are neither blank nor comments.
fn settings(config: &str) -> impl Iterator<Item = &str> {
    config.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'))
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

/// What `kb init --repo` has chosen.
#[derive(Serialize)]
pub struct Recommended {
    pub repo: PathBuf,
    pub land: String,
    pub verify: Option<Argv>,
    pub agents: Vec<&'static str>,
    pub sandbox: bool,
    /// Why not, if none can be made here.
    pub no_sandbox: Option<String>,
}

impl Recommended {
    pub fn for_repo(path: &Path, verify: Option<Argv>) -> Result<Self> {
        let repo = paths::absolute(path)?;
        let git = Git::repository(&repo)?;
        git.base(None)?;
        let land =
            git.current().filter(|name| git.branch_tip(name).is_some()).ok_or_else(|| {
                invalid!(
                    "{} is on no branch; switch to the one that work should land on",
                    path.display()
                )
            })?;
        let no_sandbox = sandbox::probe().err().map(|why| why.to_string());
        Ok(Self {
            repo,
            land,
            verify,
            agents: agents_on_path(),
            sandbox: no_sandbox.is_none(),
            no_sandbox,
        })
    }

    fn config(&self) -> String {
        let top = PLAIN.split("\n# A profile does").next().unwrap_or(PLAIN).to_owned();
        if self.agents.is_empty() {
            let head = "\n# No known agent is on PATH. Give this profile an `agent`, or a `command` of any program.\n\
[profile.coder]\n# command = [\"my-agent\", \"--prompt-file\", \"{brief}\"]\n";
            return top + head + &self.keys();
        }
        top + &self.agents.iter().map(|name| profile_head(name) + &self.keys()).collect::<String>()
    }

    /// A JSON string or list is TOML too.
    fn keys(&self) -> String {
        let check = match &self.verify {
            Some(verify) => format!(
                "# It must pass after each task, and again on the merged result.\nverify = {}\n\
# What the agent may run with no sandbox, beside git and kb's tools.\nallow = {}",
                json!(verify),
                json!([verify.to_string()])
            ),
            None => "# With no check, nothing guards the branch.\n# verify = [\"make\", \"test\"]"
                .into(),
        };
        format!(
            "# Each task works in a private clone, which cannot hurt the repository.
workspace = {workspace}
# In a sandbox the agent runs any command, and can harm only its clone. It needs bubblewrap.
sandbox = {sandbox}
{check}
# Each change waits for `kb accept` or `kb reject`. Its children start meanwhile.
review = true
stack = true
# What you accept lands on this branch, as one commit for each task.
land = {land}
# land_remote = \"origin\"    # land on that remote's branch
# land_method = \"pr\"        # or open pull requests, through gh
# setup = [\"npm\", \"ci\"]     # run once in each new workspace
# copy = [\".env\"]           # ignored files that a workspace needs
",
            workspace = json!(format!("clone:{}", self.repo.display())),
            land = json!(self.land),
            sandbox = self.sandbox,
        )
    }
}
