//! `kb init`.

use crate::context::Context;
use crate::fields::words;
use anyhow::Result;
use kb_board::Argv;
use kb_ops::Recommended;
use serde_json::json;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Init {
    /// Write the recommended config for agents that work on this repository
    #[arg(long, value_name = "PATH")]
    repo: Option<PathBuf>,
    /// The check that all work must pass, as quoted words or a JSON list
    #[arg(long, requires = "repo", value_parser = words, value_name = "COMMAND")]
    verify: Option<Argv>,
}

impl Init {
    /// With no `--repo`, a board that exists is checked with its config, and not changed.
    pub fn run(self, cx: &Context) -> Result<()> {
        let chosen = self.repo.map(|repo| Recommended::for_repo(&repo, self.verify)).transpose()?;
        let created = match &chosen {
            Some(chosen) => cx.init_with(chosen)?,
            None => cx.init()?,
        };
        cx.home.open()?;
        let profiles: Vec<_> = cx.home.config()?.profiles.into_keys().collect();
        let path = cx.home.path();
        let config = cx.home.config_path();
        let mut record =
            json!({"board": path, "config": config, "created": created, "profiles": profiles});
        let details = match &chosen {
            Some(chosen) => {
                record["chosen"] = json!(chosen);
                describe(cx, chosen)
            }
            None => format!(
                "Profiles in its config.toml: {profiles:?}\n\
                 Try: kb add -- echo hello; kb run --until-idle"
            ),
        };
        let verb = if created { "Made a board" } else { "There is a board already" };
        cx.print(record, format_args!("{verb} in {}.\n{details}", path.display()))
    }
}

fn describe(cx: &Context, chosen: &Recommended) -> String {
    let check = match &chosen.verify {
        Some(verify) => format!("`{verify}` must pass, after each task and before each landing"),
        None => "none, so work will land with no check; --verify gives one".into(),
    };
    let (agents, next) = match chosen.agents.first() {
        Some(first) => (
            chosen.agents.join(", "),
            format!(
                "Try: {}",
                cx.home.command(format_args!("add \"Fix the typos\" --assignee {first}"))
            ),
        ),
        None => (
            "none that kb knows is on PATH".into(),
            format!(
                "Next: name your agent in the profile at the end of {}",
                cx.home.config_path().display()
            ),
        ),
    };
    let lines = [
        format!("  agents     {agents}"),
        format!("  workspace  a private clone of {} for each task", chosen.repo.display()),
        format!(
            "  sandbox    {}",
            chosen.no_sandbox.as_ref().map_or("on".into(), |why| format!("OFF: {why}"))
        ),
        format!("  check      {check}"),
        "  review     each change waits for `kb accept`, and its children do not".into(),
        format!(
            "  landing    what you accept lands on {}, as one commit for each task",
            chosen.land
        ),
        next,
    ];
    lines.join("\n")
}
