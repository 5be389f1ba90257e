//! `kb init`.

use crate::context::Context;
use crate::fields::words;
use crate::{doctor, rehearsing};
use anyhow::Result;
use kb_board::{Argv, Workspace};
use kb_cli::{Quiet, output};
use kb_config::Config;
use kb_host::sandbox;
use kb_ops::Chosen;
use serde_json::json;
use std::io::{self, IsTerminal};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Init {
    /// Add this repository to the config: work out its setup and its check, and try them in a clone
    #[arg(long, value_name = "PATH")]
    repo: Option<PathBuf>,
    /// The check that all work must pass, as quoted words or a JSON list [default: from the project's files]
    #[arg(long, requires = "repo", value_parser = words, value_name = "COMMAND")]
    verify: Option<Argv>,
    /// The command that prepares each new clone, in the same form as --verify
    #[arg(long, requires = "repo", value_parser = words, value_name = "COMMAND")]
    setup: Option<Argv>,
    /// Do not try the setup and the check now
    #[arg(long, requires = "repo")]
    no_rehearse: bool,
}

impl Init {
    /// With no `--repo`, a board that exists is checked with its config, and not changed.
    pub fn run(self, cx: &Context) -> Result<()> {
        let mut record = json!({"board": cx.home.path(), "config": cx.home.config_path()});
        let chosen = self.choose(cx)?;
        let (created, name) = match &chosen {
            Some(chosen) => cx.init_with(chosen)?,
            None => (cx.init()?, String::new()),
        };
        cx.home.open()?;
        let config = cx.home.config()?;
        let profiles = Vec::from_iter(config.profiles.keys());
        record["created"] = json!(created);
        record["profiles"] = json!(profiles);
        let verb = if created { "Made a board" } else { "There is a board already" };
        let mut lines = vec![format!("{verb} in {}.", cx.home.path().display())];
        let mut has_problem = false;
        if let Some(chosen) = &chosen {
            record["repo"] = json!(name);
            record["chosen"] = json!(chosen);
            lines.extend(describe(&config, chosen, &name));
            for found in doctor::repos::examine(&config) {
                output::say(doctor::in_words(&found));
            }
            if !self.no_rehearse {
                let rehearsal = rehearsing::rehearse(cx, &config, config.repo_named(&name)?)?;
                has_problem = rehearsal.findings.iter().any(|found| found.problem);
                lines.extend(rehearsal.findings.iter().map(doctor::in_words));
                record["rehearsal"] = json!(rehearsal);
            }
            lines.extend((!has_problem).then(|| next_step(cx, &config)));
        } else {
            lines.push(format!("Profiles in its config.toml: {profiles:?}"));
            lines.push("Try: kb add -- echo hello; kb run --until-idle".into());
        }
        let is_sandboxed = config.profiles.values().any(|profile| profile.sandbox);
        if let Some(why) = is_sandboxed.then(sandbox::require).and_then(Result::err) {
            record["no_sandbox"] = json!(why.to_string());
            lines.push(format!("An agent's tasks will wait, since {why}"));
        }
        cx.print(record, lines.join("\n"))?;
        if has_problem { Err(Quiet(1).into()) } else { Ok(()) }
    }

    fn choose(&self, cx: &Context) -> Result<Option<Chosen>> {
        let Some(repo) = &self.repo else { return Ok(None) };
        let config = cx.home.config()?;
        let choose = |verify| Chosen::for_repo(repo, &config, self.setup.clone(), verify);
        let chosen = choose(self.verify.clone())?;
        if chosen.has_check {
            return Ok(Some(chosen));
        }
        if cx.for_person && io::stdin().is_terminal() {
            return choose(ask_for_check()?).map(Some);
        }
        output::say(
            "kb cannot tell how this project is tested; run this again with --verify COMMAND",
        );
        Ok(Some(chosen))
    }
}

fn ask_for_check() -> Result<Option<Argv>> {
    loop {
        eprint!(
            "kb cannot tell how this project is tested.\nType the command that checks it, or nothing for no check: "
        );
        let answer = io::stdin().lines().next().transpose()?.unwrap_or_default();
        if answer.trim().is_empty() {
            return Ok(None);
        }
        match words(&answer) {
            Ok(check) => return Ok(Some(check)),
            Err(why) => output::say(why),
        }
    }
}

/// What the first profile that can work there will do.
fn describe(config: &Config, chosen: &Chosen, name: &str) -> Vec<String> {
    let workers = Vec::from_iter(
        config.profiles.iter().filter(|(_, one)| !one.shuns_repos()).map(|(name, _)| name.as_str()),
    );
    let workspace = Workspace::Clone(chosen.repo.clone());
    let Some(profile) = config.profile_in(workers.first().copied(), Some(&workspace)) else {
        return Vec::new();
    };
    let command = |argv: &Argv| {
        let source =
            if profile.committed_commands.contains(argv) { " (from .kb.toml)" } else { "" };
        format!("{argv}{source}")
    };
    let kind = chosen.ecosystem.map(|kind| format!(", which uses {kind}")).unwrap_or_default();
    let no_check = "none, so nothing tests the work; --verify gives one";
    let review = "each change waits for `kb accept`";
    let rows = [
        ("repo", Some(format!("{name}: {}{kind}", chosen.repo.display()))),
        ("profiles", Some(workers.join(", "))),
        ("sandbox", Some(if profile.sandbox { "on" } else { "off" }.into())),
        ("setup", profile.setup.as_ref().map(command)),
        ("check", Some(profile.verify.as_ref().map_or(no_check.into(), command))),
        ("review", Some(if profile.limits.review { review } else { "none" }.into())),
        ("landing", profile.landing.land.as_ref().map(|branch| format!("on {branch}"))),
    ];
    rows.into_iter().filter_map(|(key, text)| Some(format!("  {key:<10}{}", text?))).collect()
}

fn next_step(cx: &Context, config: &Config) -> String {
    match config.profiles.iter().find(|(_, one)| one.command.is_some() && !one.shuns_repos()) {
        Some((name, _)) => {
            format!(
                "Try: {}",
                cx.home.command(format_args!("add \"Fix the typos\" --assignee {name}"))
            )
        }
        None => format!(
            "Next: no agent that kb knows is on PATH, so name yours in the profile in {}",
            cx.home.config_path().display()
        ),
    }
}
