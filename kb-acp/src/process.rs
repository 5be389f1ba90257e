//! The agent's process and its two pipes, and the signals that reach this one.

use crate::session::{Ending, Input};
use agent_client_protocol::{Client, ConnectTo, Lines};
use anyhow::{Context, Result};
use futures::SinkExt;
use futures::channel::mpsc::{self, Sender, UnboundedSender};
use kb_board::{bounds, text};
use kb_host::linux::{self, HeldSignals, ProcessId};
use serde_json::Value;
use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::fd::AsFd;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::Duration;

/// A message may hold a whole file, twice.
const LONGEST_LINE: u64 = 64 << 20;
/// A first start may have to fetch the agent.
const START_PATIENCE: Duration = Duration::from_secs(300);
/// For it to end its turn when that is cancelled, and to exit when its stdin closes.
const GRACE: Duration = Duration::from_secs(3);

pub struct AgentProcess {
    child: Child,
    news: Arc<News>,
}

/// What the threads have seen, and what explains a failure better than the connection can.
#[derive(Default)]
struct News {
    signal: OnceLock<i32>,
    bad_line: OnceLock<String>,
    has_closed_stdout: OnceLock<()>,
    has_closed_stdin: OnceLock<()>,
    /// The size of the messages that wait to be written to the agent.
    unread: AtomicUsize,
    has_stopped_reading: OnceLock<()>,
    /// From then on, a broken line is kb's doing.
    is_being_stopped: OnceLock<()>,
}

impl AgentProcess {
    pub fn start(
        argv: &[OsString],
        inputs: UnboundedSender<Input>,
    ) -> Result<(Self, impl ConnectTo<Client> + use<>)> {
        let signals = HeldSignals::hold()?;
        let mut command = Command::new(&argv[0]);
        command.args(&argv[1..]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = linux::start_afresh(&mut command)
            .spawn()
            .with_context(|| format!("cannot run {:?}", argv[0]))?;
        let (stdin, stdout) =
            child.stdin.take().zip(child.stdout.take()).context("no pipes to the agent")?;

        let news = Arc::new(News::default());
        // An agent that prints faster than its messages are handled has to wait.
        let (lines, incoming) = mpsc::channel(1);
        let (to_writer, unwritten) = std::sync::mpsc::channel();
        let (of_lines, of_writes, of_signals) = (news.clone(), news.clone(), news.clone());
        thread::spawn(move || read_lines(stdout, lines, &of_lines));
        thread::spawn(move || write_lines(stdin, unwritten, &of_writes));
        thread::spawn(move || watch_signals(&signals, &inputs, &of_signals));
        let writer = (to_writer, news.clone());
        let outgoing = futures::sink::unfold(writer, async |(to_writer, news), line: String| {
            if news.unread.fetch_add(weight_of(&line), Relaxed) > bounds::UNREAD {
                _ = news.has_stopped_reading.set(());
                return Err(io::Error::other("the agent has stopped reading"));
            }
            to_writer.send(line).map_err(io::Error::other).map(|()| (to_writer, news))
        });
        Ok((Self { child, news }, Lines::new(outgoing, incoming)))
    }

    /// Its stdin is closed by now. Returns how the work ended, with all that is known.
    pub fn finish(mut self, ending: Ending) -> Ending {
        let has_closed_stdin = self.news.has_closed_stdin.get().is_some();
        let has_closed_stdout = self.news.has_closed_stdout.get().is_some();
        let has_gone = |error| {
            has_closed_stdin
                || (has_closed_stdout && agent_client_protocol::is_incoming_transport_closed(error))
        };
        // It is our child and is not reaped, so its pid is still its own.
        if let Ok(Some(agent)) = ProcessId::of(self.child.id() as i32).and_then(ProcessId::open) {
            if !agent.ends_within(GRACE) {
                _ = self.news.is_being_stopped.set(());
                agent.terminate();
            }
            if !agent.ends_within(GRACE) {
                agent.kill();
            }
        }
        let status = self.child.wait().map_or(String::new(), |status| status.to_string());
        let has_gone = matches!(&ending, Ending::Refused(error) if has_gone(error));
        match (ending, self.news.signal.get(), self.news.bad_line.get()) {
            (Ending::Done, ..) => Ending::Done,
            (_, Some(&signal), _) => Ending::Stopped(signal),
            (_, _, Some(line)) => {
                Ending::Failed(format!("the agent does not speak JSON-RPC on its stdout: {line}"))
            }
            _ if self.news.has_stopped_reading.get().is_some() => Ending::Failed(format!(
                "the agent does not read its stdin: it has left over {} messages or {} MiB unread",
                bounds::UNREAD / bounds::MESSAGE,
                bounds::UNREAD >> 20
            )),
            _ if has_gone => {
                Ending::Failed(format!("the agent went before it had answered ({status})"))
            }
            (ending, ..) => ending,
        }
    }
}

/// The connection would answer a bad line with an error and wait on, perhaps for ever. So it ends at one.
fn read_lines(stdout: ChildStdout, mut lines: Sender<io::Result<String>>, news: &News) {
    let mut stdout = BufReader::new(stdout);
    loop {
        let mut line = Vec::new();
        if !matches!((&mut stdout).take(LONGEST_LINE).read_until(b'\n', &mut line), Ok(1..)) {
            _ = news.has_closed_stdout.set(());
            return;
        }
        let line = String::from_utf8_lossy(&line).trim().to_owned();
        if let Some(fault) = fault_of(&line).filter(|_| news.is_being_stopped.get().is_none()) {
            _ = news.bad_line.set(format!("{:?} {fault}", text::head(&line, 200)));
            return;
        }
        if !line.is_empty() {
            _ = futures::executor::block_on(lines.send(Ok(line)));
        }
    }
}

/// It has a thread of its own, so that an agent which does not read cannot hold up the conversation.
fn write_lines(mut stdin: ChildStdin, lines: std::sync::mpsc::Receiver<String>, news: &News) {
    for line in lines {
        let weight = weight_of(&line);
        if stdin.write_all((line + "\n").as_bytes()).is_err() {
            _ = news.has_closed_stdin.set(());
            return;
        }
        news.unread.fetch_sub(weight, Relaxed);
    }
}

fn weight_of(line: &str) -> usize {
    line.len().max(bounds::MESSAGE)
}

fn fault_of(line: &str) -> Option<&'static str> {
    match serde_json::from_str::<Value>(line) {
        _ if line.is_empty() => None,
        Err(_) => Some("is not JSON"),
        Ok(message) if message["jsonrpc"] != "2.0" => Some("lacks \"jsonrpc\": \"2.0\""),
        Ok(message) if message["method"].is_string() => None,
        Ok(message) if message["id"].is_null() => Some("has neither a method nor an id"),
        Ok(message) if message.get("result").is_some() == message.get("error").is_some() => {
            Some("must have a result or an error")
        }
        Ok(_) => None,
    }
}

fn watch_signals(signals: &HeldSignals, inputs: &UnboundedSender<Input>, news: &News) {
    let late_at = linux::awake() + START_PATIENCE;
    let signal = loop {
        let left = Some(late_at.since(linux::awake())).filter(|left| !left.is_zero());
        if !linux::wait_readable(&[signals.as_fd()], left) {
            _ = inputs.unbounded_send(Input::Late);
        }
        if let Some(caught) = signals.pending().find(|caught| caught.is_deadly()) {
            break caught.number;
        }
    };
    _ = news.signal.set(signal);
    _ = inputs.unbounded_send(Input::Stop);
    thread::sleep(GRACE);
    _ = inputs.unbounded_send(Input::Late);
}
