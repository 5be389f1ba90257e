//! The FIFO `live/RUN`, through which tools wake a run's supervisor.
//!
//! It needs neither the board nor disk space, so a heartbeat shows life even
//! when both have failed. It exists from the supervisor's start until the run
//! is closed, and has a reader exactly while a supervisor lives. So the folder
//! also lists this host's runs when the board cannot.

use crate::files::private_dir;
use crate::linux::fifo;
use crate::{Home, if_exists};
use kb_board::{Lease, RunId};
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::path::PathBuf;

pub struct WakePipe(PathBuf);

/// The supervisor's end.
pub struct Listener(File);

/// What has come through the pipe since the last look.
#[derive(Default)]
pub struct Wakeups {
    pub heartbeat: bool,
    /// The run's record may have changed.
    pub news: bool,
}

impl Home {
    pub fn wake_pipe(&self, run: RunId) -> WakePipe {
        WakePipe(self.path().join(format!("live/{run}")))
    }

    /// The runs that have a wake pipe.
    pub fn live_runs(&self) -> io::Result<Vec<RunId>> {
        let entries = if_exists(fs::read_dir(self.path().join("live")))?.into_iter().flatten();
        let entries: Vec<_> = entries.collect::<io::Result<_>>()?;
        Ok(entries.iter().filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect())
    }
}

impl WakePipe {
    pub fn listen(&self) -> io::Result<Listener> {
        private_dir(self.0.parent().unwrap_or(&self.0))?;
        fifo::listen(&self.0).map(Listener)
    }

    pub fn has_listener(&self) -> bool {
        fifo::connect(&self.0).is_ok()
    }

    /// Tells the supervisor to look at the board. If nobody hears, `kb-reap` sees to it.
    pub fn wake(&self) {
        _ = fifo::connect(&self.0).and_then(|mut pipe| pipe.write(b"\n"));
    }

    pub fn send_heartbeat(&self, lease: &Lease) {
        _ = fifo::connect(&self.0)
            .and_then(|mut pipe| pipe.write((lease.reveal() + "\n").as_bytes()));
    }

    pub fn remove(&self) {
        _ = fs::remove_file(&self.0);
    }
}

impl Listener {
    /// A heartbeat counts only if it carries `lease`.
    pub fn drain(&self, lease: &Lease) -> Wakeups {
        let mut heard = Vec::new();
        _ = (&self.0).take(1 << 20).read_to_end(&mut heard);
        let lease = lease.reveal();
        let heard = String::from_utf8_lossy(&heard);
        Wakeups {
            heartbeat: heard.lines().any(|line| line == lease),
            news: heard.lines().any(str::is_empty),
        }
    }
}

impl AsFd for Listener {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
