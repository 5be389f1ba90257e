//! The named pipes through which a step writes its logs.
//!
//! A step that had the logs themselves would empty one with `>/dev/stderr`. A pipe keeps what it
//! holds while any process has it open, and three do: the step, a [logger](crate::logger) and the
//! supervisor, which replaces a logger that is lost. So the death of any one of them loses nothing.

use crate::logger::{self, Channel};
use anyhow::Result;
use kb_board::time::Awake;
use kb_host::linux::{self, ProcessId, fifo};
use kb_host::{RunDir, Stream, if_exists, launch};
use std::fs::{self, File};
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

/// How long a logger of a lost supervisor may take to go.
const PATIENCE: Duration = Duration::from_secs(2);

pub struct Pipes {
    dir: RunDir,
    channels: Vec<(Stream, Channel)>,
    logger: Option<(ProcessId, Child)>,
    /// A logger that fails at once must not keep the supervisor busy.
    next_start: Awake,
}

impl Pipes {
    /// Also returns the step's stdout and stderr. Those are open for reading too, so
    /// that the step gets no SIGPIPE even if it is the last process to have them.
    pub fn make(dir: &RunDir, streams: [Stream; 2]) -> Result<(Self, [File; 2])> {
        let make = |stream| {
            if_exists(fs::remove_file(dir.pipe(stream)))?;
            let end = fifo::make_waiting(&dir.pipe(stream))?;
            // This lock shows the step's processes to those who cannot see their pids.
            _ = end.try_lock_shared();
            anyhow::Ok(end)
        };
        let stdout = make(streams[0])?;
        let stderr = if streams[0] == streams[1] { stdout.try_clone()? } else { make(streams[1])? };
        Ok((Self::join(dir, streams, None)?, [stdout, stderr]))
    }

    /// Takes the pipes of a step that is under way, in place of the logger that they had.
    pub fn join(dir: &RunDir, streams: [Stream; 2], earlier: Option<ProcessId>) -> Result<Self> {
        let mut streams = streams.to_vec();
        streams.dedup();
        let mut channels = Vec::new();
        for stream in streams {
            if let Some(pipe) = if_exists(fifo::open_to_read(&dir.pipe(stream)))? {
                channels.push((stream, Channel::new(pipe, &dir.log(stream))?));
            }
        }
        if let Some(Ok(Some(earlier))) = earlier.map(ProcessId::open) {
            earlier.kill();
            earlier.ends_within(PATIENCE);
        }
        let mut pipes =
            Self { dir: dir.clone(), channels, logger: None, next_start: linux::awake() };
        pipes.tend();
        Ok(pipes)
    }

    pub fn logger(&self) -> Option<ProcessId> {
        self.logger.as_ref().map(|(id, _)| *id)
    }

    /// Whether the child that has just been reaped was the logger.
    pub fn note_end(&mut self, pid: i32) -> bool {
        self.logger.take_if(|(id, _)| id.pid == pid).is_some()
    }

    pub fn have_writers(&self) -> bool {
        self.channels.iter().any(|(_, channel)| !linux::is_hung_up(channel.pipe.as_fd()))
    }

    /// Replaces a logger that has died or was stopped. While there is none, this process does its work.
    pub fn tend(&mut self) {
        if self.logger().is_some_and(ProcessId::is_stopped) {
            self.end_logger();
        }
        if self.logger.is_some() {
            return;
        }
        self.drain(Duration::ZERO);
        if self.have_writers() && linux::awake() >= self.next_start {
            self.next_start = linux::awake() + linux::LOOK_AGAIN;
            match self.start_logger() {
                Ok(logger) => self.logger = Some(logger),
                Err(why) => self.dir.log_problem(format_args!("cannot start a logger: {why:#}")),
            }
        }
    }

    fn start_logger(&self) -> Result<(ProcessId, Child)> {
        let pipe = |at: usize| match self.channels.get(at) {
            Some((_, channel)) => channel.pipe.try_clone().map(Stdio::from),
            None => Ok(Stdio::null()),
        };
        let child = Command::new(launch::tools_dir()?.join("kb-supervise"))
            .arg(logger::ARGUMENT)
            .args(self.channels.iter().map(|(stream, _)| self.dir.log(*stream)))
            .env_clear()
            .process_group(0)
            .stdin(pipe(0)?)
            .stdout(pipe(1)?)
            .stderr(Stdio::null())
            .spawn()?;
        Ok((ProcessId::of(child.id() as i32)?, child))
    }

    fn end_logger(&mut self) {
        if let Some((_, mut child)) = self.logger.take() {
            _ = child.kill().and_then(|()| child.wait());
        }
    }

    /// A supervisor can be lost before its ledger names its logger. That one then still has the log's lock.
    fn drain(&self, patience: Duration) {
        let deadline = linux::awake() + patience;
        for (_, channel) in &self.channels {
            let mut has_lock = channel.log.try_lock().is_ok();
            while !has_lock && linux::awake() < deadline {
                std::thread::sleep(Duration::from_millis(1));
                has_lock = channel.log.try_lock().is_ok();
            }
            if has_lock {
                channel.advance();
                _ = channel.log.unlock();
            }
        }
    }

    /// After this the logs have all that was written.
    pub fn close(mut self) {
        self.end_logger();
        self.drain(PATIENCE);
        for (stream, _) in &self.channels {
            _ = fs::remove_file(self.dir.pipe(*stream));
        }
    }
}
