//! `kb init` and `kb boards`.

use crate::context::Context;
use crate::table;
use anyhow::Result;
use kb_board::Agent;
use kb_cli::output;
use kb_host::{Home, if_exists};
use serde_json::json;

/// With a profile for each known agent on `PATH`. None of them is run to find that out.
pub fn first_config() -> String {
    let found = Agent::ALL.into_iter().map(Agent::as_str).filter(|name| which::which(name).is_ok());
    let profile = |name| {
        format!(
            "\n# Found on PATH; `kb profile {name}` shows how it is run.\n[profile.{name}]\nagent = \"{name}\"\n"
        )
    };
    include_str!("config.toml").to_owned() + &found.map(profile).collect::<String>()
}

/// On a board that exists this changes nothing, but checks it and its config.
pub fn init(cx: &Context) -> Result<()> {
    let created = cx.home.create(first_config)?;
    cx.home.open()?;
    let profiles: Vec<_> = cx.home.config()?.profiles.into_keys().collect();
    let (path, config) = (cx.home.path(), cx.home.config_path());
    let verb = if created { "Made a board" } else { "There is a board already" };
    cx.print(
        json!({"board": path, "config": config, "created": created, "profiles": profiles}),
        format_args!(
            "{verb} in {}.\nProfiles in its config.toml: {profiles:?}\n\
             Try: kb add -- echo hello; kb run --until-idle",
            path.display()
        ),
    )
}

/// The named boards, and the current one if it is given by a path.
pub fn list(cx: &Context) -> Result<()> {
    let mut boards = Vec::new();
    for entry in if_exists(std::fs::read_dir(Home::named_root()?))?.into_iter().flatten() {
        let name = entry?.file_name().to_string_lossy().into_owned();
        boards.push((Home::locate(&name)?, Some(name)));
    }
    boards.sort_by(|a, b| a.1.cmp(&b.1));
    let is_current = |home: &Home| home.path() == cx.home.path();
    if !boards.iter().any(|(home, _)| is_current(home)) {
        boards.push((cx.home.clone(), None));
    }
    let boards = boards.into_iter().filter(|(home, _)| home.exists());
    if !cx.for_person {
        return output::json(boards.map(
            |(home, name)| json!({"name": name, "path": home.path(), "current": is_current(&home)}),
        ));
    }
    let row = |(home, name): (Home, Option<String>)| {
        [
            if is_current(&home) { "*" } else { "" }.into(),
            name.unwrap_or_default(),
            home.path().display().to_string(),
        ]
    };
    table::print(["", "NAME", "PATH"], 3, boards.map(row))
}
