//! A thread that waits for a file lock, since that wait cannot time out.
//!
//! It cannot be stopped either. So one whose caller has given up is engaged again
//! by the next caller, and a board that stays locked costs one thread, not one for each try.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::mpsc::Sender;
use std::sync::{Arc, Mutex};

static ABANDONED: Mutex<Vec<Waiter>> = Mutex::new(Vec::new());

pub struct Waiter {
    path: PathBuf,
    /// Who gets the lock. The thread empties this when it has won.
    heir: Arc<Mutex<Option<Sender<File>>>>,
}

impl Waiter {
    /// Has the file at `path` sent to `heir` once it is locked. If nobody listens by then, it is let go.
    pub fn engage(path: &Path, file: File, heir: Sender<File>) -> io::Result<Self> {
        for waiter in ABANDONED.lock().unwrap().extract_if(.., |waiter| waiter.path == path) {
            let is_waiting = waiter.heir.lock().unwrap().as_mut().map(|old| *old = heir.clone());
            if is_waiting.is_some() {
                return Ok(waiter);
            }
        }
        let heir = Arc::new(Mutex::new(Some(heir)));
        let waiter = Self { path: path.into(), heir: heir.clone() };
        std::thread::Builder::new().spawn(move || {
            _ = file.lock();
            let heir = heir.lock().unwrap().take();
            heir.map(|heir| heir.send(file))
        })?;
        Ok(waiter)
    }

    pub fn abandon(self) {
        ABANDONED.lock().unwrap().push(self);
    }
}
