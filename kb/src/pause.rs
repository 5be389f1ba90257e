//! `kb pause` and `kb resume`.

use crate::context::Context;
use anyhow::Result;
use kb_board::rules::pause;
use kb_board::{Pause, invalid};
use kb_cli::output;
use serde_json::json;

#[derive(clap::Args)]
pub struct PauseArgs {
    /// The profile [default: the whole board]
    profile: Option<String>,
    /// Why, for whoever finds it paused
    #[arg(long, allow_hyphen_values = true)]
    reason: Option<String>,
}

impl PauseArgs {
    pub fn run(self, cx: &Context) -> Result<()> {
        let mut board = cx.home.open()?;
        let profile = self.profile.as_deref();
        check_known(cx, profile)?;
        let pause = board.write(|tx| pause::pause(tx, profile, self.reason, &cx.actor))?;
        cx.print(
            json!({"kind": "paused", "profile": profile, "reason": pause.reason}),
            format_args!("Paused {}. Running tasks carry on.", profile.unwrap_or("the board")),
        )
    }
}

#[derive(clap::Args)]
pub struct ResumeArgs {
    /// The profile [default: the board's own pause]
    profile: Option<String>,
}

impl ResumeArgs {
    pub fn run(self, cx: &Context) -> Result<()> {
        let profile = self.profile.as_deref();
        let (was_on, pauses) = cx
            .home
            .open()?
            .write(|tx| Ok((pause::resume(tx, profile, &cx.actor)?, tx.pauses()?)))?;
        let name = profile.unwrap_or("the board");
        if cx.home.lift_holds(std::time::Duration::ZERO) || was_on {
            cx.print(
                json!({"kind": "resumed", "profile": profile}),
                format_args!("Resumed {name}."),
            )?;
        } else {
            check_known(cx, profile)?;
            output::say(format_args!("{name} was not paused"));
        }
        for Pause { scope, .. } in pauses.iter().filter(|pause| pause.is_on()) {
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
