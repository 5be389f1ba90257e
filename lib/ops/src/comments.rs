//! Leaving comments, and a run's reading of those that come while it works.

use crate::Client;
use crate::heartbeat::PATIENCE;
use anyhow::Result;
use kb_board::rules::inbox::{self, Delivery};
use kb_board::rules::lease;
use kb_board::rules::notes::{self, Sent};
use kb_board::rules::steer;
use kb_board::{Comment, Lease, Run, Step, TaskRef, Tx, invalid};

/// A comment to leave.
#[derive(Default)]
pub struct Remark {
    pub body: String,
    /// By default the actor.
    pub author: Option<String>,
    pub interrupts: bool,
}

impl Client {
    /// On all of the tasks or none.
    pub fn comment(&self, names: &[TaskRef], mut remark: Remark) -> Result<Vec<Sent>> {
        self.mask([&mut remark.body]);
        let by = &self.actor;
        let author = remark.author.unwrap_or_else(|| by.name());
        let send = |tx: &Tx, name| {
            let mut sent = notes::comment(tx, name, &author, remark.body.clone(), by)?;
            if remark.interrupts && steer::interrupt(tx, name, by)? {
                sent.delivery = Delivery::Interrupt;
                return Ok((sent, tx.in_brief(name)?.run));
            }
            Ok((sent, None))
        };
        let (sent, stopped): (Vec<_>, Vec<_>) =
            self.home.open()?.write(|tx| names.iter().map(|name| send(tx, name)).collect())?;
        stopped.into_iter().flatten().for_each(|run| self.home.wake_pipe(run).wake());
        Ok(sent)
    }

    /// The run's unread comments, which now count as read.
    pub fn inbox(&self) -> Result<Vec<Comment>> {
        let lease = self.own_lease()?;
        Ok(self.home.open_within(PATIENCE)?.write_one(|tx| inbox::take(tx, lease))?)
    }

    /// As [`Client::inbox`], for a worker that has not asked. `run` is as the board had it just now.
    /// What cannot be had now stays unread.
    pub fn news_for(&self, run: &Run) -> Vec<Comment> {
        // `setup` and the check have the same lease, and nobody reads what they are told.
        let is_workers_turn = || {
            let ledger = self.home.run_dir(run.id).ledger().ok().flatten();
            ledger.is_none_or(|ledger| ledger.state.step == Step::Worker)
        };
        if run.unread_comments > 0 && inbox::is_listening(run) && is_workers_turn() {
            let take = |tx: &Tx| inbox::take(tx, &run.lease());
            let taken = self
                .home
                .open_within(PATIENCE)
                .and_then(|mut board| board.write_one_unless_busy(take));
            taken.ok().flatten().unwrap_or_default()
        } else {
            Vec::new()
        }
    }

    /// As [`Client::news_for`], for the actor's run. With no news it writes nothing.
    pub fn news(&self) -> Result<Vec<Comment>> {
        let lease = self.own_lease()?;
        Ok(self.news_for(&self.home.open_within(PATIENCE)?.read(|tx| lease::held(tx, lease))?))
    }

    fn own_lease(&self) -> kb_board::Result<&Lease> {
        self.actor.lease().ok_or_else(|| {
            invalid!("only a run has an inbox; `kb show ID` lists a task's comments")
        })
    }
}
