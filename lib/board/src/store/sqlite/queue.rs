//! Waiting for the write lock.
//!
//! SQLite's waiters sleep and try again, so under load some starve. kb's writers
//! first queue on a file lock of the board's directory, which the kernel hands
//! on at once and in order. It is only a courtesy: SQLite's own lock is what
//! keeps the board whole, and other programs wait on that alone.

use super::waiter::Waiter;
use crate::{Error, Result};
use std::cell::{Cell, RefCell};
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::{Duration, Instant};

/// A writer touches the file `board.busy` each time that its transaction has run this many statements.
const BIG: u32 = 10_000;
/// Others wait for this long after the last touch, because the writer cannot touch the file while it commits.
const BUSY_FILE_LASTS: Duration = Duration::from_secs(30);
/// How often a writer that waits looks for that file.
const LOOK_EVERY: Duration = Duration::from_millis(100);

#[derive(Clone)]
pub struct Patience {
    /// A file that is there, and new, while a big batch goes in.
    busy: PathBuf,
    pub span: Duration,
}

impl Patience {
    pub fn new(file: &Path, span: Duration) -> Self {
        Self { busy: file.with_extension("busy"), span }
    }

    fn sees_big_batch(&self) -> bool {
        let age = || fs::metadata(&self.busy).ok()?.modified().ok()?.elapsed().ok();
        age().is_some_and(|age| age < BUSY_FILE_LASTS)
    }

    /// A big batch is waited for, except by a caller with deadlines of its own.
    /// The time starts again after it, for those who queued meanwhile.
    fn is_spent(&self, since: &mut Instant) -> bool {
        if self.span >= Duration::from_secs(1) && self.sees_big_batch() {
            *since = Instant::now();
        }
        since.elapsed() >= self.span
    }

    /// Short random sleeps give all the same chance, unlike SQLite's own of up to 100 ms.
    pub fn into_busy_handler(self) -> impl FnMut(i32) -> bool + Send {
        let mut since = Instant::now();
        move |tries| {
            if tries == 0 {
                since = Instant::now();
            }
            let longest = if tries < 200 { 1_000 } else { 10_000 };
            std::thread::sleep(Duration::from_micros(fastrand::u64(100..longest)));
            !self.is_spent(&mut since)
        }
    }
}

pub struct Queue {
    dir: PathBuf,
    pub patience: Patience,
    held: RefCell<Option<File>>,
    statements: Cell<u32>,
    was_big: Cell<bool>,
}

impl Queue {
    pub fn new(file: &Path, patience: Patience) -> Self {
        Self {
            dir: file.with_file_name("."),
            patience,
            held: None.into(),
            statements: 0.into(),
            was_big: false.into(),
        }
    }

    pub fn join(&self) -> Result<()> {
        self.join_unless(|| false).map(drop)
    }

    /// False, with no lock taken, if a big batch is ahead.
    pub fn join_unless_busy(&self) -> Result<bool> {
        self.join_unless(|| self.patience.sees_big_batch())
    }

    fn join_unless(&self, gives_up: impl Fn() -> bool) -> Result<bool> {
        if self.held.borrow().is_none() {
            let dir = File::open(&self.dir).map_err(|why| Error::Unavailable(why.to_string()))?;
            self.held.replace(match dir.try_lock() {
                Err(TryLockError::WouldBlock) if gives_up() => None,
                Err(TryLockError::WouldBlock) => self.wait(dir, gives_up)?,
                _ => Some(dir),
            });
        }
        Ok(self.held.borrow().is_some())
    }

    fn wait(&self, dir: File, gives_up: impl Fn() -> bool) -> Result<Option<File>> {
        let locked = || Error::Unavailable("database is locked".into());
        let mut since = Instant::now();
        let (sender, receiver) = mpsc::channel();
        let waiter = Waiter::engage(&self.dir, dir, sender).map_err(|_| locked())?;
        loop {
            if let Ok(dir) = receiver.recv_timeout(LOOK_EVERY.min(self.patience.span / 4)) {
                return Ok(Some(dir));
            }
            if gives_up() {
                waiter.abandon();
                return Ok(None);
            }
            if self.patience.is_spent(&mut since) {
                waiter.abandon();
                return Err(locked());
            }
        }
    }

    pub fn note_statement(&self) {
        if self.held.borrow().is_some()
            && self.statements.replace(self.statements.get().wrapping_add(1)) % BIG == BIG - 1
        {
            _ = File::create(&self.patience.busy);
        }
    }

    /// For a single statement that takes as long as one.
    pub fn announce_big_batch(&self) {
        self.statements.set(BIG - 1);
        self.note_statement();
    }

    /// Whether a big batch has ended since the last call.
    pub fn take_big_batch(&self) -> bool {
        self.was_big.take()
    }

    pub fn leave(&self) {
        if self.statements.take() >= BIG {
            self.was_big.set(true);
            _ = fs::remove_file(&self.patience.busy);
        }
        // A child that is between fork and exec shares the lock, so closing is not enough.
        _ = self.held.take().map(|dir| dir.unlock());
    }
}
