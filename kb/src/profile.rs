//! `kb profile`: a profile with its preset and the defaults worked in.

use crate::context::Context;
use anyhow::Result;
use kb_board::{Workspace, invalid};
use kb_config::Profile;
use serde_json::{Value, json};
use std::borrow::Cow;

#[derive(clap::Args)]
pub struct Show {
    /// The profile [default: all]
    name: Option<String>,
}

impl Show {
    pub fn run(self, cx: &Context) -> Result<()> {
        cx.home.open()?;
        let config = cx.home.config()?;
        let mut profiles = config.profiles.clone();
        if let Some(name) = self.name {
            let known = profiles.keys().cloned().collect::<Vec<_>>().join(", ");
            profiles.retain(|other, _| *other == name);
            if profiles.is_empty() {
                return Err(invalid!("config.toml has no [profile.{name}]; it has: {known}").into());
            }
        }
        let here = kb_host::paths::absolute(".".as_ref())?;
        let here =
            config.repos.iter().filter(|repo| repo.name.is_some() && here.starts_with(&repo.path));
        let here =
            here.max_by_key(|repo| &repo.path).map(|repo| Workspace::Clone(repo.path.clone()));
        for (name, profile) in profiles {
            // It is shown as a task that is added here would have it.
            let workspace =
                here.clone().filter(|_| !profile.shuns_repos()).or(profile.workspace.clone());
            let shaped = config.profile_in(Some(&name), workspace.as_ref()).map(Cow::into_owned);
            let mut profile = shaped.unwrap_or(profile);
            profile.workspace = workspace;
            let record = resolved(cx, &name, &profile);
            let fields = record
                .as_object()
                .into_iter()
                .flatten()
                .skip(1)
                .filter(|(_, value)| !value.is_null());
            let lines: String =
                fields.map(|(key, value)| format!("\n  {key:<20}{value}")).collect();
            cx.print(&record, format_args!("{name}{lines}"))?;
        }
        Ok(())
    }
}

/// The command is that of a first attempt. What only a run knows stays in braces.
fn resolved(cx: &Context, name: &str, profile: &Profile) -> Value {
    let mut values = profile.values(None);
    values.set("board", [cx.home.path().display()]);
    values.set("budget", profile.limits.max_cost.0.map(|most| most.0));
    values.set("conversation", None::<&str>);
    values.set("spent", None::<&str>);
    let mut record = json!({"name": name, "command": profile.worker(profile.sandbox).map(|command| command.fill(&values))});
    for (key, value) in json!(profile).as_object().into_iter().flatten() {
        record[key] = value.clone();
    }
    record
}
