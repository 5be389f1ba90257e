//! The supervisor's connection to the board. Messages that follow each other share
//! one, even from one run to the next, and a supervisor that sleeps holds none.

use kb_board::store::Address;
use kb_board::time::Awake;
use kb_board::{Board, Result};
use kb_host::{Home, linux};
use std::time::Duration;

const DISCONNECT_AFTER: Duration = Duration::from_millis(50);

#[derive(Default)]
pub struct Connection {
    /// With the time at which it is closed, unless it is used again.
    open: Option<(Board, Awake)>,
    /// Of the run's database, if that is shared.
    address: Option<Address>,
}

impl Connection {
    /// Each run names its own database.
    pub fn turn_to(&mut self, address: Option<Address>) {
        if address != self.address {
            *self = Self { open: None, address };
        }
    }

    pub fn closes_at(&self) -> Option<Awake> {
        self.open.as_ref().map(|(_, at)| *at)
    }

    pub fn close_if_idle(&mut self, now: Awake) {
        self.open.take_if(|(_, at)| *at <= now);
    }

    /// After an error the next call connects again.
    pub fn with_board<T>(
        &mut self,
        home: &Home,
        patience: Duration,
        work: impl FnOnce(&mut Board) -> Result<T>,
    ) -> Result<T> {
        let mut board = match self.open.take() {
            Some((mut board, _)) => {
                board.set_patience(patience)?;
                board
            }
            None => home.open_within(patience)?,
        };
        let value = work(&mut board)?;
        self.open = Some((board, linux::awake() + DISCONNECT_AFTER));
        Ok(value)
    }
}
