//! `kb pause` and `kb resume`.

use crate::context::Context;
use anyhow::Result;
use kb_board::rules::brake;
use kb_board::{Brake, invalid};
use kb_cli::output;
use serde_json::json;

#[derive(clap::Args)]
pub struct Pause {
    /// The profile [default: the whole board]
    profile: Option<String>,
    /// Why, for whoever finds it paused
    #[arg(long, allow_hyphen_values = true)]
    reason: Option<String>,
}

impl Pause {
    pub fn run(self, cx: &Context) -> Result<()> {
        let mut board = cx.home.open()?;
        let profile = self.profile.as_deref();
        check_known(cx, profile)?;
        let brake = board.write(|tx| brake::pause(tx, profile, self.reason, cx.by()))?;
        cx.print(
            json!({"kind": "paused", "profile": profile, "reason": brake.reason}),
            format_args!("Paused {}. Running tasks carry on.", profile.unwrap_or("the board")),
        )
    }
}

#[derive(clap::Args)]
pub struct Resume {
    /// The profile [default: the board's own pause]
    profile: Option<String>,
}

impl Resume {
    pub fn run(self, cx: &Context) -> Result<()> {
        let profile = self.profile.as_deref();
        let (was_on, brakes) =
            cx.home.open()?.write(|tx| Ok((brake::resume(tx, profile, cx.by())?, tx.brakes()?)))?;
        let name = profile.unwrap_or("the board");
        if was_on {
            cx.print(
                json!({"kind": "resumed", "profile": profile}),
                format_args!("Resumed {name}."),
            )?;
        } else {
            check_known(cx, profile)?;
            output::say(format_args!("{name} was not paused"));
        }
        for Brake { scope, .. } in brakes.iter().filter(|brake| brake.is_on()) {
            output::say(format_args!("still paused; to end that too: kb resume {scope}"));
        }
        Ok(())
    }
}

fn check_known(cx: &Context, profile: Option<&str>) -> kb_board::Result<()> {
    match profile {
        Some(name) if !cx.home.config()?.profiles.contains_key(name) => {
            Err(invalid!("config.toml has no [profile.{name}]"))
        }
        _ => Ok(()),
    }
}
