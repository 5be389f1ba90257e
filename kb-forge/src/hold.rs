//! A pass's hold on its repository, which keeps other hosts' passes away.

use anyhow::Result;
use kb_board::Board;
use kb_board::rules::passes::{self, HOLD};
use std::cell::{Cell, RefCell};
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Instant;

pub struct Hold<'a> {
    pub board: RefCell<Board>,
    pub repo: &'a Path,
    pub host: String,
    renewed_at: Cell<Instant>,
    watchdog: Sender<()>,
}

impl<'a> Hold<'a> {
    /// For a pass that has begun. One that hangs, as on git over ssh, ends when its hold does,
    /// or it would keep this host's lock for ever.
    pub fn new(board: Board, repo: &'a Path, host: String) -> Self {
        let (watchdog, renewals) = mpsc::channel();
        std::thread::spawn(move || {
            loop {
                match renewals.recv_timeout(HOLD) {
                    Ok(()) => {}
                    Err(RecvTimeoutError::Disconnected) => return,
                    Err(RecvTimeoutError::Timeout) => {
                        kb_cli::output::say("the pass has made no progress for five minutes");
                        std::process::exit(1);
                    }
                }
            }
        });
        Self { board: board.into(), repo, host, renewed_at: Instant::now().into(), watchdog }
    }

    /// For just before a write to the forge. It fails if another host has taken over.
    pub fn renew(&self) -> Result<()> {
        self.board.borrow_mut().write(|tx| passes::renew(tx, self.repo, &self.host))?;
        self.renewed_at.set(Instant::now());
        Ok(self.watchdog.send(())?)
    }

    pub fn keep_alive(&self) -> Result<()> {
        if self.renewed_at.get().elapsed() > HOLD / 5 { self.renew() } else { Ok(()) }
    }
}
