//! One sink's way through the events, up to the newest or to its first failure.

use crate::delivery::{Delivery, Handled, Trouble};
use crate::failure::Failure;
use crate::message::Message;
use crate::{exec, http};
use anyhow::Result;
use kb_board::rules::notify;
use kb_board::store::EventFilter;
use kb_board::{Cursor, EventId};
use kb_cli::output;
use kb_config::{Sink, SinkKind};
use kb_host::{Home, private_dir};
use std::{fs::File, time::Duration};

const PAGE: u32 = 200;
const TIMEOUT: Duration = Duration::from_secs(30);

pub struct Sender {
    pub home: Home,
    pub name: String,
    pub sink: Sink,
    pub now: bool,
    pub skip: bool,
}

impl Sender {
    /// False if the sink is failing.
    pub fn run(self) -> Result<bool> {
        let folder = self.home.path().join("notify");
        private_dir(&folder)?;
        let lock = File::create(folder.join(&self.name))?;
        if lock.try_lock().is_err() {
            return Ok(true);
        }
        let mut board = self.home.open()?;
        let (cursor, now) =
            board.write_one(|tx| Ok((notify::cursor(tx, &self.name)?, tx.now.wall)))?;
        if cursor.retry_at > Some(now) && !self.now {
            return report_failure(Delivery::Waiting(self.trouble(cursor, None)));
        }
        let mut skips = self.skip && cursor.failures > 0;
        let mut after = cursor.sent;
        loop {
            let events = board.read(|tx| tx.events(&EventFilter::default(), after, PAGE))?;
            let Some(last) = events.last().map(|event| event.id) else { return Ok(true) };
            board.sync()?;
            for event in events.into_iter().filter(|event| self.sink.wants_kind(event)) {
                let id = event.id;
                let Some(message) =
                    board.read(|tx| Message::about(tx, &self.home, &self.sink, event))?
                else {
                    continue;
                };
                let handled = Handled {
                    sink: self.name.clone(),
                    event: id,
                    task: message.event.task,
                    error: None,
                };
                let line = if std::mem::take(&mut skips) {
                    Delivery::Skipped(handled)
                } else {
                    match self.deliver(&message) {
                        Ok(()) => Delivery::Sent(handled),
                        Err(Failure::ForGood(why)) => {
                            output::say(format_args!("{} skips event {id}: {why}", self.name));
                            Delivery::Skipped(Handled { error: Some(why), ..handled })
                        }
                        Err(Failure::ForNow(why, asked)) => {
                            let cursor =
                                board.write_one(|tx| notify::fail(tx, &self.name, &why, asked))?;
                            return report_failure(Delivery::Failed(
                                self.trouble(cursor, Some(id)),
                            ));
                        }
                    }
                };
                board.write_one(|tx| notify::advance(tx, &self.name, id))?;
                output::json([line])?;
            }
            board.write_one_unsynced(|tx| notify::advance(tx, &self.name, last))?;
            after = last;
        }
    }

    fn deliver(&self, message: &Message) -> Result<(), Failure> {
        let timeout = self.sink.timeout.map_or(TIMEOUT, |span| span.0);
        let post = http::Post { home: &self.home, sink: &self.sink, timeout };
        match self.sink.kind {
            SinkKind::Exec => exec::run(&self.home, &self.sink, message, timeout),
            SinkKind::Webhook => post.webhook(message),
            SinkKind::Slack => post.slack(message),
            SinkKind::Linear => post.linear(message),
        }
    }

    fn trouble(&self, cursor: Cursor, event: Option<EventId>) -> Trouble {
        Trouble { sink: self.name.clone(), event, error: cursor.error, retry_at: cursor.retry_at }
    }
}

fn report_failure(line: Delivery) -> Result<bool> {
    output::json([line])?;
    Ok(false)
}
