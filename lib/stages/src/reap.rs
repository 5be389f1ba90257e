//! Finds this host's runs that have no working supervisor, and gives each a new
//! one. That one either watches what is still alive or closes the run, so a run
//! ends in the same way whoever sees it out.
//!
//! The runs are found from their files first. So limits hold even while the
//! board is down, and a stopped supervisor that holds its lock can be replaced.

use crate::{Ended, Line, Watched, supervisors};
use anyhow::Result;
use kb_board::{Board, Error, Run, RunId};
use kb_host::{Home, ledger::Phase};
use std::collections::BTreeSet;

pub struct Reaper<'a> {
    home: &'a Home,
    dry_run: bool,
    tried: BTreeSet<RunId>,
}

impl<'a> Reaper<'a> {
    pub fn new(home: &'a Home, dry_run: bool) -> Self {
        Self { home, dry_run, tried: BTreeSet::new() }
    }

    /// Calls `open` only once it has done all that needs no board, and returns the board.
    pub fn reap(
        mut self,
        lines: &mut Vec<Line>,
        open: impl FnOnce() -> Result<Board, Error>,
    ) -> Result<Board> {
        let home = self.home;
        // A run that only waits for the board can do without a supervisor until that is open.
        let is_under_way = |&run: &RunId| match home.run_dir(run).ledger() {
            Ok(Some(ledger)) => ledger.state.phase != Phase::Closing || ledger.is_stuck(),
            _ => false,
        };
        let is_orphan = |&run: &RunId| home.is_orphan(run);
        self.adopt(home.live_runs()?.into_iter().filter(is_under_way).filter(is_orphan), lines)?;

        let mut board = open()?;
        let host = home.host_id()?;
        let open_runs = board.read(|tx| tx.open_runs())?;
        let mut runs = Vec::new();
        for run in open_runs {
            if run.is_supervised() && home.has(&run, &host)? {
                runs.push(run);
            }
        }
        let mut all: BTreeSet<_> = runs.iter().map(|run| run.id).collect();
        all.extend(home.live_runs()?);
        self.adopt(all.into_iter().filter(is_orphan), lines)?;

        // Whoever left a verdict or a request may have died before waking the supervisor.
        let has_news = |run: &Run| run.verdict.is_some() || run.request.is_some();
        for run in runs.iter().filter(|run| has_news(run) && !self.dry_run) {
            home.wake_pipe(run.id).wake();
        }
        Ok(board)
    }

    /// Each run is tried once in a tick.
    fn adopt(&mut self, runs: impl Iterator<Item = RunId>, lines: &mut Vec<Line>) -> Result<()> {
        let runs: Vec<_> = runs.filter(|&run| self.tried.insert(run)).collect();
        if self.dry_run {
            for run in runs {
                lines.push(self.foresee(run)?);
            }
        } else {
            lines.extend(supervisors::adopt(self.home, &runs)?);
        }
        Ok(())
    }

    fn foresee(&self, run: RunId) -> Result<Line> {
        let dir = self.home.run_dir(run);
        Ok(match dir.plan()? {
            Some(plan) if dir.has_processes(&plan.lease) => {
                Line::Adopted(Watched::bare(Some(plan.task), Some(run)))
            }
            plan => Line::Reaped(Ended::bare(plan.map(|plan| plan.task), Some(run))),
        })
    }
}
