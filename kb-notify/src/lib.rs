//! Sends events to the config's sinks, in order and at least once.
//!
//! A sink's cursor is on the board, and moves only after a delivery. Each sink
//! has a thread and a file lock of its own, so a slow one holds up no other,
//! and two of these programs on a host do not send the same event.

mod delivery;
mod exec;
mod failure;
mod http;
mod message;
mod sender;
mod stuck;

pub use {delivery::Delivery, message::Message};

use anyhow::Result;
use clap::Parser;
use kb_board::rules::notify;
use kb_board::{Board, Error, invalid};
use kb_cli::{BoardArgs, Quiet, output};
use kb_config::Sink;
use kb_host::Home;
use std::collections::BTreeMap;
use std::process::ExitCode;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

const LOOK_FOR_TROUBLE: Duration = Duration::from_secs(5);

const EXAMPLE: &str = r#"Example, in config.toml:
  [notify.team]
  kind = "slack"
  url = { env = "SLACK_WEBHOOK_URL" }
and then:
  kb-notify --follow"#;

/// Send events to the [notify.NAME] sinks of the config.
#[derive(Parser)]
#[command(name = "kb-notify", version, after_help = EXAMPLE)]
pub struct Args {
    /// Only this sink
    sink: Option<String>,
    /// Stay, and send events as they come
    #[arg(long, short)]
    follow: bool,
    /// Try a failing sink now, without waiting for its next try
    #[arg(long, conflicts_with = "follow")]
    now: bool,
    /// Give up the one event that this sink keeps failing on
    #[arg(long, requires = "sink", conflicts_with = "follow")]
    skip: bool,
    #[command(flatten)]
    board: BoardArgs,
}

pub fn main() -> ExitCode {
    kb_cli::run(|args: Args| {
        let home = args.board.home()?;
        let mut board = home.open()?;
        let sinks = args.sinks(&home)?;
        if sinks.is_empty() {
            output::say("config.toml has no [notify.NAME]; `kb-notify --help` shows one");
        }
        if args.follow {
            return follow(&args, &home, &mut board);
        }
        if !sinks.is_empty() {
            stuck::announce(&home, &mut board)?;
        }
        let senders: Vec<_> =
            sinks.into_iter().map(|(name, sink)| args.start(&home, name, sink)).collect();
        let results: Vec<_> = senders.into_iter().map(finish).collect();
        let all_sent =
            results.into_iter().try_fold(true, |all, sent| sent.map(|sent| all && sent))?;
        if all_sent { Ok(()) } else { Err(Quiet(1).into()) }
    })
}

impl Args {
    fn sinks(&self, home: &Home) -> Result<BTreeMap<String, Sink>> {
        let mut sinks = home.config()?.sinks;
        sinks.retain(|name, _| self.sink.as_ref().is_none_or(|only| only == name));
        match &self.sink {
            Some(name) if sinks.is_empty() => {
                Err(invalid!("config.toml has no [notify.{name}]").into())
            }
            _ => Ok(sinks),
        }
    }

    fn start(&self, home: &Home, name: String, sink: Sink) -> JoinHandle<Result<bool>> {
        let sender = sender::Sender {
            home: home.clone(),
            name,
            sink,
            now: self.now || self.skip,
            skip: self.skip,
        };
        thread::spawn(|| sender.run())
    }
}

fn finish(sender: JoinHandle<Result<bool>>) -> Result<bool> {
    sender.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// A busy board comes back, and a config may be in the middle of an edit.
fn follow(args: &Args, home: &Home, board: &mut Board) -> Result<()> {
    let changes = home.changes();
    let mut complaint = String::new();
    let mut sinks = BTreeMap::new();
    let mut looked_at: Option<Instant> = None;
    let mut senders = BTreeMap::<String, JoinHandle<_>>::new();
    loop {
        let mut round = || -> Result<()> {
            for (_, sender) in senders.extract_if(.., |_, sender| sender.is_finished()) {
                finish(sender)?;
            }
            // The sinks as they last were can still be told that the config is broken.
            let read = args.sinks(home).map(|now| sinks = now);
            if !sinks.is_empty() && looked_at.is_none_or(|at| at.elapsed() >= LOOK_FOR_TROUBLE) {
                looked_at = Some(Instant::now());
                stuck::announce(home, board)?;
            }
            for (name, sink) in sinks.clone() {
                if !senders.contains_key(&name) && board.read(|tx| notify::is_due(tx, &name))? {
                    senders.insert(name.clone(), args.start(home, name, sink));
                }
            }
            read
        };
        match round() {
            Ok(()) => complaint.clear(),
            Err(error)
                if error.is::<Quiet>()
                    || matches!(
                        error.downcast_ref(),
                        Some(Error::Unusable(_) | Error::Impossible(_))
                    ) =>
            {
                return Err(error);
            }
            Err(error) if complaint == error.to_string() => {}
            Err(error) => {
                complaint = error.to_string();
                output::say(format_args!("{error:#}"));
            }
        }
        changes.wait();
    }
}
