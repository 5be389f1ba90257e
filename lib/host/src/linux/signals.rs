//! The signals that a resident tool catches, as something to poll.

use super::raw;
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGIO, SIGQUIT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::{backend::SignalDelivery, exfiltrator::SignalOnly};
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

pub struct Signals {
    delivery: SignalDelivery<UnixStream, SignalOnly>,
    told_to_stop: bool,
    awaits_write: bool,
}

impl Signals {
    pub fn catch() -> io::Result<Self> {
        // SIGHUP and SIGXFSZ are caught so that they do no harm.
        let caught = [SIGCHLD, SIGIO, SIGTERM, SIGINT, SIGHUP, SIGXFSZ];
        let (read, write) = UnixStream::pair()?;
        let delivery = SignalDelivery::with_pipe(read, write, SignalOnly, caught)?;
        // A signal that our starter had blocked would never be caught.
        nix::sys::signal::SigSet::empty().thread_set_mask()?;
        Ok(Self { delivery, told_to_stop: false, awaits_write: false })
    }

    /// Takes in pending signals, and says whether one has ever asked us to stop.
    pub fn told_to_stop(&mut self) -> bool {
        for signal in self.delivery.pending() {
            match signal {
                SIGTERM | SIGINT => self.told_to_stop = true,
                SIGIO => self.awaits_write = false,
                _ => {}
            }
        }
        self.told_to_stop
    }

    /// Arranges one wake-up at the next write in `dir`, if the kernel can.
    pub fn await_write(&mut self, dir: &File) {
        self.awaits_write = self.awaits_write || raw::notify_on_write(dir.as_fd()).is_ok();
    }

    /// For when the directory has been closed, which ends that arrangement.
    pub fn forget_write(&mut self) {
        self.awaits_write = false;
    }

    pub fn awaits_write(&self) -> bool {
        self.awaits_write
    }
}

impl AsFd for Signals {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.delivery.get_read().as_fd()
    }
}

/// Does `work`, in which Ctrl-C and Ctrl-\ are meant for a child and do not end this process.
pub fn despite_the_keyboard<T>(work: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    // A handler cannot be taken back, so every call has the same one.
    static IS_OVER: OnceLock<Arc<AtomicBool>> = OnceLock::new();
    let is_first = IS_OVER.get().is_none();
    let is_over = IS_OVER.get_or_init(Arc::default);
    is_over.store(false, Ordering::SeqCst);
    for signal in [SIGINT, SIGQUIT].into_iter().filter(|_| is_first) {
        signal_hook::flag::register_conditional_default(signal, is_over.clone())?;
    }
    let result = work();
    is_over.store(true, Ordering::SeqCst);
    result
}
