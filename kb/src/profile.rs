//! `kb profile`: a profile with its preset and the defaults worked in.

use crate::context::Context;
use anyhow::Result;
use kb_board::invalid;
use kb_config::Profile;
use serde_json::{Value, json};

#[derive(clap::Args)]
pub struct Show {
    /// The profile [default: all]
    name: Option<String>,
}

impl Show {
    pub fn run(self, cx: &Context) -> Result<()> {
        cx.home.open()?;
        let mut profiles = cx.home.config()?.profiles;
        if let Some(name) = self.name {
            let known = profiles.keys().cloned().collect::<Vec<_>>().join(", ");
            profiles.retain(|other, _| *other == name);
            if profiles.is_empty() {
                return Err(invalid!("config.toml has no [profile.{name}]; it has: {known}").into());
            }
        }
        for (name, profile) in profiles {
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
