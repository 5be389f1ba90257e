//! Finds this host's runs that have no working supervisor, and gives each a new
//! one. That one either watches what is still alive or closes the run, so a run
//! ends in the same way whoever sees it out.
//!
//! The runs are found from their files first. So limits hold even while the
//! board is down, and a stopped supervisor that holds its lock can be replaced.

use crate::{Ended, Line, Watched, supervisors};
use anyhow::Result;
use kb_board::{Board, Error, Run, RunId};
use kb_host::Home;

pub struct Reaper<'a> {
    home: &'a Home,
    dry_run: bool,
    tried: Vec<RunId>,
}

impl<'a> Reaper<'a> {
    pub fn new(home: &'a Home, dry_run: bool) -> Self {
        Self { home, dry_run, tried: Vec::new() }
    }

    /// Calls `open` only once it has done all that needs no board, and returns the board.
    pub fn reap(
        mut self,
        lines: &mut Vec<Line>,
        open: impl FnOnce() -> Result<Board, Error>,
    ) -> Result<Board> {
        let home = self.home;
        let is_under_way = |&run: &RunId| {
            home.run_dir(run).ledger().is_some_and(|ledger| !ledger.is_over || ledger.is_stuck())
        };
        self.adopt(home.live_runs()?.into_iter().filter(is_under_way), lines)?;

        let mut board = open()?;
        let host = home.host_id()?;
        let mut runs = board.read(|tx| tx.open_runs())?;
        runs.retain(|run| run.is_supervised() && home.has(run, &host));
        self.adopt(home.live_runs()?.into_iter().chain(runs.iter().map(|run| run.id)), lines)?;

        // Whoever left a verdict or a request may have died before waking the supervisor.
        let has_news =
            |run: &&Run| !self.dry_run && (run.verdict.is_some() || run.request.is_some());
        runs.iter().filter(has_news).for_each(|run| home.wake_pipe(run.id).wake());
        Ok(board)
    }

    fn adopt(&mut self, runs: impl Iterator<Item = RunId>, lines: &mut Vec<Line>) -> Result<()> {
        let before = self.tried.len();
        for run in runs {
            if !self.tried.contains(&run) && self.home.is_orphan(run) {
                self.tried.push(run);
            }
        }
        let orphans = &self.tried[before..];
        match self.dry_run {
            true => lines.extend(orphans.iter().map(|&run| self.foresee(run))),
            false => lines.extend(supervisors::adopt(self.home, orphans)?),
        }
        Ok(())
    }

    fn foresee(&self, run: RunId) -> Line {
        let dir = self.home.run_dir(run);
        let plan = dir.plan().read();
        let is_alive = plan.as_ref().is_some_and(|plan| dir.has_processes(&plan.lease));
        let task = plan.map(|plan| plan.task);
        if is_alive {
            Line::Adopted(Watched::bare(task, Some(run)))
        } else {
            Line::Reaped(Ended::bare(task, Some(run)))
        }
    }
}
