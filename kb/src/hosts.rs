//! `kb hosts` and `kb drain`.

use crate::{context::Context, table};
use anyhow::Result;
use kb_board::Host;
use kb_board::rules::hosts;
use kb_cli::output;
use schemars::JsonSchema;
use serde::Serialize;

#[derive(Serialize, JsonSchema)]
pub struct HostLine {
    #[serde(flatten)]
    host: Host,
    /// These two are left out by `kb drain`.
    #[serde(skip_serializing_if = "Option::is_none")]
    running: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    current: Option<bool>,
}

pub fn list(cx: &Context) -> Result<()> {
    let mut board = cx.home.open()?;
    let me = cx.home.host(&cx.home.config()?)?;
    let (hosts, now) = board.read(|tx| {
        let hosts = hosts::all(tx, &me)?.into_iter().map(|host| Ok((tx.load(&host.id)?, host)));
        Ok((hosts.collect::<kb_board::Result<Vec<_>>>()?.into_iter(), tx.now.wall))
    })?;
    if !cx.for_person {
        return output::json(hosts.map(|(running, host)| HostLine {
            running: Some(running),
            current: Some(host.id == me.id),
            host,
        }));
    }
    let rows = hosts.map(|(running, host)| {
        [
            if host.id == me.id { "*" } else { "" }.into(),
            kb_board::text::head(&host.id, 8).into(),
            format!("{running}/{}", host.max_running),
            host.ticked_at
                .map_or("-".into(), |time| kb_ops::view::words::span(now.since(time)) + " ago"),
            host.name + if host.draining { " (draining)" } else { "" },
        ]
    });
    table::print(["", "ID", "RUNNING", "LAST TICK", "NAME"], 4, rows)
}

#[derive(clap::Args)]
pub struct Drain {
    /// The host, by its name or the start of its id [default: this one]
    host: Option<String>,
    /// Let it claim again
    #[arg(long)]
    undo: bool,
    /// Return only once it runs nothing
    #[arg(long, conflicts_with = "undo")]
    wait: bool,
}

impl Drain {
    pub fn run(self, cx: &Context) -> Result<()> {
        let mut board = cx.home.open()?;
        let me = cx.home.host(&cx.home.config()?)?;
        let host =
            board.write(|tx| hosts::drain(tx, &me, self.host.as_deref(), !self.undo, &cx.actor))?;
        if self.wait {
            let changes = cx.home.changes();
            while board
                .read(|tx| tx.open_runs())?
                .iter()
                .any(|run| run.host == host.id && !run.is_manual())
            {
                changes.wait();
            }
        }
        let state = if self.undo {
            "claims again"
        } else {
            "claims nothing more; its running tasks carry on"
        };
        cx.print(&host, format_args!("{} {state}.", host.name))
    }
}
