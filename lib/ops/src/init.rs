//! Making a board.

use crate::Client;
use anyhow::Result;
use kb_board::{Agent, Who};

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
}

/// With a profile for each known agent on `PATH`. None of them is run to find that out.
fn first_config() -> String {
    let found = Agent::ALL.into_iter().map(Agent::as_str).filter(|name| which::which(name).is_ok());
    let profile = |name| {
        format!(
            "\n# Found on PATH; `kb profile {name}` shows how it is run.\n[profile.{name}]\nagent = \"{name}\"\n"
        )
    };
    include_str!("config.toml").to_owned() + &found.map(profile).collect::<String>()
}
