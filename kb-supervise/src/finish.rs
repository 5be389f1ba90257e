//! After the last step: saving the worktree, and closing the run.

use crate::Supervisor;
use anyhow::Result;
use kb_board::rules::close;
use kb_board::{Cause, Ending, Error, Exit, Salvage, Source};
use kb_host::git::Snapshot;
use kb_host::launch::Job;
use kb_host::linux::{self, Handle, ProcessId};
use kb_stages::{Ended, Line};
use std::os::fd::AsFd;
use std::process::Stdio;
use std::time::Duration;

/// A shutdown signals the worker and us at about the same moment, in any order.
const SHUTDOWN_SKEW: Duration = Duration::from_millis(250);
/// A git filter that hangs must not hold the task for ever.
const SNAPSHOT_PATIENCE: Duration = Duration::from_secs(10 * 60);

impl Supervisor {
    pub(crate) fn wind_up(&mut self) {
        let course = self.course().clone();
        if course.halt.is_none() && course.exit != Some(Exit::Code(0)) {
            let died_of_sigterm = matches!(course.exit, Some(Exit::Signal(15) | Exit::Code(143)));
            let deadline = linux::awake() + SHUTDOWN_SKEW;
            while !self.signals.told_to_stop() && died_of_sigterm && linux::awake() < deadline {
                linux::wait_readable(&[self.signals.as_fd()], Some(deadline.since(linux::awake())));
            }
            if self.signals.told_to_stop() {
                self.halt(Cause::Shutdown);
            }
        }
        self.ledger.consumed = self.consumed();
        if self.plan.worktree.is_some() {
            self.take_snapshot();
        }
        self.ledger.is_over = true;
        self.save();
    }

    fn take_snapshot(&mut self) {
        let start = || -> Result<Option<Handle>> {
            let mut command = self.chore(Job::Snapshot)?;
            command.stdout(Stdio::null()).stderr(Stdio::null());
            let child = linux::detach(&mut command, (&self.plan.lease).into()).spawn()?;
            Ok(ProcessId::of(child.id() as i32)?.open())
        };
        match start() {
            Ok(child) => {
                let latest = linux::awake() + SNAPSHOT_PATIENCE;
                let is_busy = |child: &Handle| !child.ends_within(Duration::from_millis(250));
                while child.as_ref().is_some_and(is_busy) && linux::awake() < latest {
                    self.run_errands();
                }
            }
            Err(error) => self.dir.log_problem(format_args!("cannot save the worktree: {error:#}")),
        }
        loop {
            match linux::reap_child(true) {
                Err(linux::NO_CHILDREN) => return,
                Ok(Some(_)) => {}
                _ => {
                    self.signal_tree(Handle::kill);
                    std::thread::sleep(Duration::from_millis(50));
                }
            }
        }
    }

    fn ending(&mut self) -> Ending {
        self.hear_out();
        let reader = self.agent.take().map(|agent| agent.log.reader);
        let unsaved = || Snapshot {
            error: Some("git did not finish saving the worktree".into()),
            ..Snapshot::default()
        };
        let snapshot =
            self.plan.worktree.as_ref().map(|_| self.dir.snapshot().read().unwrap_or_else(unsaved));
        let Snapshot { changes, commit, diffstat, error } = snapshot.unwrap_or_default();
        let salvage =
            Salvage { commit, diffstat, commit_error: error, ..self.dir.salvage(self.source) };
        let pattern = self.plan.rate_limit_pattern.as_ref();
        Ending {
            rate_limit_seen: pattern.is_some_and(|pattern| {
                pattern.is_in(&salvage.stderr_tail) || pattern.is_in(&salvage.stdout_tail)
            }),
            summary: reader
                .as_ref()
                .map(|reader| reader.summary.trim().to_owned())
                .filter(|summary| !summary.is_empty()),
            usage: reader.map(|reader| reader.usage),
            course: self.course().clone(),
            consumed: self.ledger.consumed,
            bundle: std::fs::read(self.dir.bundle()).ok(),
            unsent_beat: self.dir.unsent_beat().read(),
            unsent_verdict: self.dir.unsent_verdict().read(),
            diagnostic: Some(self.dir.diagnostic())
                .filter(|file| file.exists())
                .map(|file| file.display().to_string()),
            salvage,
            changes,
        }
    }

    /// Every supervised run ends here, whatever ended it.
    pub(crate) fn close(mut self) -> Result<()> {
        let (ending, lease) = (self.ending(), self.plan.lease.clone());
        let owed = self.errands.take_owed();
        let supervisor_pid = self.ledger.supervisor.pid;
        let closed = self.insist(|board| {
            board.write(|tx| {
                owed.iter()
                    .try_for_each(|errand| errand.run(tx, &lease, supervisor_pid).map(drop))?;
                close::close(tx, &lease, ending.clone())
            })
        });
        let closed = match closed {
            // It was closed before: by a supervisor that died just after, or as never picked up.
            // On a shared board, another host may have taken it.
            Err(Error::NotYours(_)) => {
                if self.is_shared {
                    match self.insist(|board| {
                        board.write(|tx| close::add_late_salvage(tx, &lease, ending.clone()))
                    }) {
                        Ok(()) | Err(Error::NotYours(_)) => {}
                        Err(error) => return Err(error.into()),
                    }
                }
                None
            }
            result => Some(result?),
        };
        self.home.wake_pipe(lease.run).remove();
        if let Some(close::Closed { task, run }) = closed {
            // A first supervisor that has not reported yet has started nothing.
            let kind = if self.source == Source::Reap { Line::Reaped } else { Line::SpawnFailed };
            self.report(kind(Ended::of(&run, task.status)));
        }
        Ok(())
    }
}
