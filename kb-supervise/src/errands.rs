//! What the supervisor has to tell or ask the board while a step runs.
//!
//! An errand waits only briefly and is tried again later, so a locked or full
//! board delays no limit and harms no worker. No connection is kept between errands,
//! so a supervisor that waits holds none.

use crate::Supervisor;
use crate::machine::Event;
use kb_board::rules::{lease, money};
use kb_board::time::Awake;
use kb_board::{Board, Cause, Error, Lease, Request, Run, Step, Tx, Usage};
use kb_host::linux;
use std::{mem, time::Duration};

const PATIENCE: Duration = Duration::from_millis(200);
const RETRY_AFTER: Duration = Duration::from_millis(500);

pub enum Errand {
    /// Read the run, for a verdict or a request.
    Look,
    /// Renew the lease on a shared board.
    Hold,
    Adopted,
    Worker(i32),
    Renew {
        extensions: u32,
        until: Awake,
    },
    Unkillable(Vec<i32>),
    Usage(Usage),
}

/// What an errand learned on its way.
pub enum News {
    Run(Box<Run>),
    DailyCostIsSpent,
}

impl Errand {
    pub fn run(
        &self,
        tx: &Tx,
        lease: &Lease,
        supervisor_pid: i32,
    ) -> kb_board::Result<Option<News>> {
        let news = |run| Some(News::Run(Box::new(run)));
        match self {
            Self::Look => lease::held(tx, lease).map(news),
            Self::Hold => lease::hold(tx, lease).map(news),
            Self::Adopted => lease::note_adoption(tx, lease, supervisor_pid).map(news),
            Self::Worker(pid) => lease::note_worker(tx, lease, *pid).map(|()| None),
            Self::Renew { extensions, until } => {
                lease::renew(tx, lease, *extensions, until.since(tx.now.awake)).map(news)
            }
            Self::Unkillable(pids) => lease::note_unkillable(tx, lease, pids).map(|()| None),
            Self::Usage(usage) => {
                Ok(money::note_usage(tx, lease, usage.clone())?.then_some(News::DailyCostIsSpent))
            }
        }
    }
}

#[derive(Default)]
pub struct Errands {
    owed: Vec<Errand>,
    not_before: Awake,
}

impl Errands {
    /// Replaces an earlier errand of the same kind.
    pub fn owe(&mut self, errand: Errand) {
        self.owed.retain(|owed| mem::discriminant(owed) != mem::discriminant(&errand));
        if matches!(errand, Errand::Look) {
            self.not_before = Awake(0);
        }
        self.owed.push(errand);
        self.owed.sort_by_key(|errand| !matches!(errand, Errand::Look | Errand::Hold));
    }

    pub fn owes(&self, errand: &Errand) -> bool {
        self.owed.iter().any(|owed| mem::discriminant(owed) == mem::discriminant(errand))
    }

    pub fn take_owed(&mut self) -> Vec<Errand> {
        mem::take(&mut self.owed)
    }

    fn deadline(&self) -> Option<Awake> {
        (!self.owed.is_empty()).then_some(self.not_before)
    }
}

impl Supervisor {
    pub(crate) fn errands_due(&self) -> Option<Awake> {
        let owed = self.errands.deadline().into_iter().chain(self.hold_due()).min();
        self.first_board.as_ref().map(|(_, until)| *until).or(owed)
    }

    /// Runs the errands that are due, and returns what the board had to say.
    pub(crate) fn run_errands(&mut self) -> Vec<Event> {
        let mut events = Vec::new();
        self.first_board.take_if(|(_, until)| *until <= linux::awake());
        if self.first_board.is_some() {
            return events;
        }
        if self.hold_due().is_some_and(|due| due <= linux::awake()) {
            self.errands.owe(Errand::Hold);
        }
        if self.errands.deadline().is_none_or(|due| due > linux::awake()) {
            return events;
        }
        let (asked_at, owed_hold) = (linux::awake(), self.errands.owes(&Errand::Hold));
        let result = self.home.open_within(PATIENCE).and_then(|mut board| {
            while let Some(errand) = self.errands.owed.first() {
                let run = |tx: &Tx| errand.run(tx, &self.plan.lease, self.ledger.supervisor.pid);
                let news = match errand {
                    Errand::Look => board.read(run),
                    Errand::Worker(_) => board.write_one_unsynced(run),
                    Errand::Usage(_) => board.write(run),
                    _ => board.write_one(run),
                }?;
                events.extend(news.and_then(|news| self.meaning_of(news)));
                self.errands.owed.remove(0);
            }
            Ok(())
        });
        if owed_hold && !self.errands.owes(&Errand::Hold) {
            self.note_held(asked_at);
            // So that a retry elsewhere has the output, should this host never come back.
            let (_, stamp) = self.dir.output();
            if result.is_ok() && mem::replace(&mut self.drafted, stamp) != stamp {
                self.save_draft();
            }
        } else if owed_hold && self.is_cut_off() && !matches!(result, Err(Error::NotYours(_))) {
            events.push(Event::Stop(Cause::Partitioned));
        }
        match result {
            Ok(()) => {}
            Err(Error::NotYours(_)) => {
                self.errands.owed.clear();
                self.errands.not_before = linux::awake() + RETRY_AFTER;
                events.push(Event::Stop(Cause::LeaseExpired));
            }
            Err(Error::Unavailable(_)) => self.errands.not_before = linux::awake() + RETRY_AFTER,
            Err(
                Error::Unusable(_) | Error::Impossible(_) | Error::Invalid(_) | Error::Forbidden(_),
            ) => {
                self.errands.not_before =
                    linux::awake() + RETRY_AFTER * if self.is_shared { 1 } else { 20 }
            }
        }
        events
    }

    fn meaning_of(&self, news: News) -> Option<Event> {
        let News::Run(run) = news else { return self.stop_spending(Cause::DailyCost) };
        match run.request {
            Some(Request::Cancel | Request::Release) => Some(Event::Stop(Cause::Released)),
            Some(Request::Unblock) | None => run.verdict.and(self.verdict_event()),
        }
    }

    /// A verdict starts the exit grace of the worker, not that of `verify`.
    pub(crate) fn verdict_event(&self) -> Option<Event> {
        self.ledger
            .course
            .as_ref()
            .filter(|course| course.step == Step::Worker)
            .map(|_| Event::Verdict)
    }

    /// The salvage before SIGTERM. If it fails, the logs are still on disk.
    pub(crate) fn save_draft(&self) {
        let salvage = self.dir.salvage(self.source);
        let save = |tx: &Tx| lease::save_draft(tx, &lease::held(tx, &self.plan.lease)?, salvage);
        _ = self.home.open_within(PATIENCE).and_then(|mut board| board.write_one(save));
    }

    /// Tries until the board is back, for what cannot be left undone. If we are
    /// told to stop, or cannot use the board at all, the ledger keeps the ending
    /// for `kb-reap`.
    pub(crate) fn insist<T>(
        &mut self,
        mut attempt: impl FnMut(&mut Board) -> kb_board::Result<T>,
    ) -> kb_board::Result<T> {
        loop {
            let board = self
                .first_board
                .take()
                .map_or_else(|| self.home.open_within(PATIENCE * 10), |(board, _)| Ok(board));
            match board.and_then(|mut board| attempt(&mut board)) {
                Err(Error::Unavailable(_)) if !self.signals.told_to_stop() => {
                    self.report_busy();
                    linux::wait_readable(
                        &[std::os::fd::AsFd::as_fd(&self.signals)],
                        Some(RETRY_AFTER),
                    );
                }
                result => return result,
            }
        }
    }
}
