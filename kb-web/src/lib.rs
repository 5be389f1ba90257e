//! The board as a web page.
//!
//! A board can run commands, so the page is a way into the machine. It is
//! served on loopback, under a random path that only its printed address has.
//! No cookie is used, since a browser shares those among all ports of a host.

mod api;
mod guard;
mod site;

use anyhow::{Result, anyhow};
use clap::Parser;
use kb_board::invalid;
use kb_cli::{BoardArgs, LeaseArgs};
use kb_ops::Client;
use serde_json::json;
use site::Site;
use std::io::Read;
use std::net::{Ipv4Addr, TcpListener};
use std::process::ExitCode;
use tiny_http::{Header, Method, Request, Response, Server};

const ASSETS: [(&str, &str, &str); 7] = [
    ("", "text/html", include_str!("../assets/index.html")),
    ("style.css", "text/css", include_str!("../assets/style.css")),
    ("main.js", "text/javascript", include_str!("../assets/main.js")),
    ("parts.js", "text/javascript", include_str!("../assets/parts.js")),
    ("board.js", "text/javascript", include_str!("../assets/board.js")),
    ("task.js", "text/javascript", include_str!("../assets/task.js")),
    ("timeline.js", "text/javascript", include_str!("../assets/timeline.js")),
];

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
        let client =
            Client { home: args.board.home()?, actor: args.lease.actor(kb_board::Via::Web)? };
        client.home.open()?;
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, args.port));
        let listener = listener.map_err(|why| {
            invalid!("cannot listen on port {}: {why}; choose another --port", args.port)
        })?;
        let site = &Site {
            client,
            token: kb_board::rules::claim::new_secret(),
            read_only: args.read_only,
        };
        let url = format!("http://{}/{}/", listener.local_addr()?, site.token);
        let server = Server::from_listener(listener, None).map_err(|why| anyhow!(why))?;
        kb_cli::output::record(
            kb_cli::output::is_for_person(false),
            json!({"url": url, "token": site.token}),
            format_args!("Open {url}\nWhoever has this address can act as you on the board."),
        )?;
        std::thread::scope(|scope| {
            server.incoming_requests().for_each(|request| _ = scope.spawn(|| site.serve(request)))
        });
        Ok(())
    })
}

impl Site {
    fn serve(&self, mut request: Request) {
        let (status, kind, body) = match self.answer(&mut request) {
            Ok((kind, body)) => (200, kind, body),
            Err((status, why)) => (status, "application/json", json!({"error": why}).to_string()),
        };
        let mut response = Response::from_string(body).with_status_code(status);
        for (name, value) in
            guard::HEADERS.into_iter().chain([("Content-Type", &*format!("{kind}; charset=utf-8"))])
        {
            response.add_header(Header::from_bytes(name, value).expect("a constant header"));
        }
        _ = request.respond(response);
    }

    fn answer(&self, request: &mut Request) -> Result<(&'static str, String), (u16, String)> {
        let target = guard::admit(request, &self.token).map_err(|why| (403, why.into()))?;
        let (path, query) = target.split_once('?').unwrap_or((&target, ""));
        let result = match (request.method(), ASSETS.iter().find(|asset| asset.0 == path)) {
            (Method::Get, Some((_, kind, content))) => return Ok((kind, content.to_string())),
            (Method::Get, None) => api::get(
                self,
                path,
                &form_urlencoded::parse(query.as_bytes()).into_owned().collect(),
            ),
            (Method::Post, _) if self.read_only => {
                return Err((403, "this page is read-only".into()));
            }
            (Method::Post, _) => {
                let mut body = Vec::new();
                let read = request
                    .as_reader()
                    .take(kb_board::bounds::JSON_LINE as u64)
                    .read_to_end(&mut body);
                read.map_err(Into::into).and_then(|_| api::post(self, path, &body))
            }
            _ => return Err((405, "only GET and POST are served".into())),
        };
        match result {
            Ok(Some(value)) => Ok(("application/json", value.to_string())),
            Ok(None) => Err((404, "there is no such page".into())),
            Err(error) => Err((
                [500, 500, 400, 409, 503][usize::from(kb_cli::code_of(&error))],
                format!("{error:#}"),
            )),
        }
    }
}
