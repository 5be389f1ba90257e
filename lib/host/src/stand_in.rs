//! The process that is a run's worker while a person has the task, and its FIFO.
//!
//! The FIFO has a listener exactly while the workspace is the person's.

use crate::RunDir;
use crate::linux::{self, fifo};
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::path::PathBuf;

impl RunDir {
    fn stand_in_pipe(&self) -> PathBuf {
        self.path().join("stand-in")
    }

    /// Returns once it is dismissed.
    pub fn stand_in(&self) -> io::Result<()> {
        let pipe = fifo::listen(&self.stand_in_pipe())?;
        while !linux::wait_readable(&[pipe.as_fd()], None) {}
        Ok(())
    }

    pub fn has_stand_in(&self) -> bool {
        fifo::connect(&self.stand_in_pipe()).is_ok()
    }

    /// For a run that has its verdict. If nobody hears this, `exit_grace` ends the stand-in.
    pub fn dismiss_stand_in(&self) {
        _ = fifo::connect(&self.stand_in_pipe()).and_then(|mut pipe| pipe.write(b"\n"));
    }
}
