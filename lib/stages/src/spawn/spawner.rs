//! Starting runs side by side, and hearing how each start went, in order.

use super::start::{Started, start};
use super::{Order, warn_of_deadly_service};
use crate::supervisors::{AT_ONCE, Pool, REPORT_PATIENCE, Report};
use crate::{Line, Watched};
use anyhow::Result;
use kb_board::{Board, time::Awake};
use kb_cli::{Quiet, output};
use kb_config::Config;
use kb_host::{Home, linux};
use std::collections::VecDeque;
use std::time::Duration;

/// An error is one that was not the task's own fault.
pub(super) type Answer = (Order, Result<Line>);

#[derive(Default)]
pub struct Spawner {
    pool: Pool,
    /// Those that have not been answered for, each with the end of the wait for that.
    awaited: VecDeque<(Order, Result<Started>, Awake)>,
}

impl Spawner {
    pub fn is_waiting(&self) -> bool {
        !self.awaited.is_empty()
    }

    /// For when nothing runs any more: waits for the last supervisors to leave.
    pub fn see_off(&mut self) {
        self.pool.see_off();
    }

    /// For a loop. Starts the claims among `claims`, and adds a line for each start that is over.
    /// The last may be left for the next call. Returns the first error.
    pub fn spawn(
        &mut self,
        home: &Home,
        board: &mut Board,
        config: &Config,
        claims: Vec<Line>,
        lines: &mut Vec<Line>,
    ) -> Result<()> {
        // With more, the next claims would be smaller, and each has a cost of its own.
        let may_wait = usize::from(!claims.is_empty());
        let mut answers = Vec::new();
        for line in claims {
            let Line::Claimed { task, claim: Some(claim) } = line else { continue };
            let order = Order { task: Some(task), lease: claim.lease };
            answers.extend(
                self.add(order, |pool, order| start(home, board, config, pool, order, None)),
            );
        }
        answers.extend(self.hear(may_wait));
        let mut result = Ok(());
        for (order, answer) in answers {
            match answer {
                Ok(line) => {
                    warn_of_deadly_service(&line);
                    lines.push(line);
                }
                Err(error) => {
                    lines.push(order.failed(&error));
                    result = result.and(Err(error));
                }
            }
        }
        result
    }

    /// Returns the answers to earlier orders that it had to wait for, or that had come.
    pub(super) fn add(
        &mut self,
        order: Order,
        start: impl FnOnce(&mut Pool, &Order) -> Result<Started>,
    ) -> Vec<Answer> {
        let answers =
            if self.awaited.len() < AT_ONCE { Vec::new() } else { self.hear(AT_ONCE - 1) };
        let started = start(&mut self.pool, &order);
        self.awaited.push_back((order, started, linux::awake() + REPORT_PATIENCE));
        answers
    }

    /// Waits until no more than `may_wait` starts are under way.
    pub(super) fn hear(&mut self, may_wait: usize) -> Vec<Answer> {
        let mut answers = Vec::new();
        loop {
            let must_wait = self.awaited.len() > may_wait;
            let next = self.awaited.pop_front_if(|(_, started, _)| must_wait || is_over(started));
            let Some((order, started, deadline)) = next else { return answers };
            let answer = started.and_then(|started| self.answer(&order, started, deadline));
            answers.push((order, answer));
        }
    }

    fn answer(&mut self, order: &Order, started: Started, deadline: Awake) -> Result<Line> {
        let mut supervisor = match started {
            Started::Answered(line) => return Ok(line),
            Started::Launched(supervisor) => supervisor,
        };
        match supervisor.report(deadline) {
            Report::Line(Line::Error { error, code, .. }) => {
                output::say(&error);
                Err(anyhow::Error::new(Quiet(code)).context(error))
            }
            Report::Line(line) => {
                self.pool.keep(supervisor);
                Ok(line)
            }
            Report::Late => Ok(Line::Spawned(Watched::bare(order.task, Some(order.lease.run)))),
            Report::Silent => {
                Ok(order.failed(&"its supervisor died at once; the next kb-reap settles the run"))
            }
        }
    }
}

fn is_over(started: &Result<Started>) -> bool {
    match started {
        Ok(Started::Launched(supervisor)) => supervisor.speaks_within(Duration::ZERO),
        Ok(Started::Answered(_)) | Err(_) => true,
    }
}
