//! Showing a rehearsal's progress on stderr.

use crate::context::Context;
use anyhow::Result;
use kb_board::text;
use kb_config::{Config, Repo};
use kb_ops::rehearsal::{Progress, Rehearsal};
use kb_ops::view::words::one_line;
use std::io::{IsTerminal, Write, stderr};

/// Back to the start of the line, which is emptied.
const WIPE: &str = "\r\x1b[K";

pub fn rehearse(cx: &Context, config: &Config, repo: &Repo) -> Result<Rehearsal> {
    let is_live = stderr().is_terminal() && std::env::var("TERM").is_ok_and(|kind| kind != "dumb");
    let wipe = if is_live { WIPE } else { "" };
    let tell = |progress: Progress| {
        let shown = match progress {
            Progress::Begun { what, command } => text::inert(&format!(
                "Rehearsing {what} in a clone of {}: {command}\n",
                repo.label()
            )),
            Progress::Running { elapsed, line } if is_live => {
                format!("{wipe}  {}s  {}", elapsed.as_secs(), text::head(&one_line(line), 60))
            }
            Progress::Running { .. } => return,
            Progress::Ended { elapsed, result } => {
                format!("{wipe}  {result}, after {:.1}s\n", elapsed.as_secs_f64())
            }
        };
        _ = stderr().write_all(shown.as_bytes());
    };
    cx.rehearse(config, repo, &tell)
}
