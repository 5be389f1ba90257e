//! The board as a web page.
//!
//! A board can run commands, so the page is a way into the machine. It is
//! served on loopback, under a random path that only its printed address has.
//! No cookie is used, since a browser shares those among all ports of a host.

mod api;
mod guard;
mod server;
mod site;

use clap::Parser;
use kb_board::{Via, invalid};
use kb_cli::{BoardArgs, LeaseArgs, output};
use kb_ops::Client;
use serde_json::json;
use site::Site;
use std::net::{Ipv4Addr, TcpListener};
use std::process::ExitCode;

/// Serve the board as a web page, on this machine only.
#[derive(Parser)]
#[command(name = "kb-web", version, after_help = "Example:\n  kb-web --read-only --port 8080")]
pub struct Args {
    /// The port on 127.0.0.1 [default: any free one]
    #[arg(long, default_value = "0", hide_default_value = true)]
    port: u16,
    /// Refuse every change
    #[arg(long)]
    read_only: bool,
    #[command(flatten)]
    board: BoardArgs,
    #[command(flatten)]
    lease: LeaseArgs,
}

pub fn main() -> ExitCode {
    kb_cli::run(|args: Args| {
        let home = args.board.home()?;
        let client = Client { actor: args.lease.actor(&home, Via::Web)?, home };
        client.home.open()?;
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, args.port));
        let listener = listener.map_err(|why| {
            invalid!("cannot listen on port {}: {why}; choose another --port", args.port)
        })?;
        let site = Site {
            client,
            token: kb_board::rules::claim::new_secret(),
            read_only: args.read_only,
            answers: Default::default(),
        };
        let url = format!("http://{}/{}/", listener.local_addr()?, site.token);
        output::record(
            output::is_for_person(false),
            json!({"url": url, "token": site.token}),
            format_args!("Open {url}\nWhoever has this address can act as you on the board."),
        )?;
        server::serve(listener, site)
    })
}
