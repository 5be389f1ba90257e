//! The ready tasks that this host has a profile for, in claiming order.
//!
//! Each assignee has a queue of its own, read a page at a time. So tasks that
//! nobody here can run are never read, nor is the rest of a queue that is closed.
//!
//! A queue in which many tasks are skipped, as when thousands wait for one `dir:`,
//! is split into lanes of tasks that are alike. One skip then closes a whole lane.

use crate::rules::skip::Reach;
use crate::store::Lane;
use crate::{Result, Task, Tx};
use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

/// There may be as many lanes as tasks, so a queue is split only after this many skips.
const MOST_SKIPS: u32 = 8;

pub(super) struct Queues<'a> {
    tx: &'a Tx<'a>,
    tenant: Option<&'a str>,
    queues: Vec<Queue<'a>>,
    /// The priority and id of each queue's next task, with that queue's place.
    heads: BinaryHeap<(i64, Reverse<i64>, usize)>,
    /// The queues whose next task is not among the heads.
    unread: Vec<usize>,
    /// The queue of the task that was popped last.
    current: usize,
}

struct Queue<'a> {
    /// `None` for commands with no assignee.
    assignee: Option<&'a str>,
    lane: Option<Lane>,
    page: VecDeque<Task>,
    /// The size of the next page, and the task that it follows.
    more: Option<(u32, Option<Task>)>,
    skips: u32,
}

impl<'a> Queue<'a> {
    fn new(assignee: Option<&'a str>, lane: Option<Lane>, size: u32, after: Option<Task>) -> Self {
        Self { assignee, lane, page: VecDeque::new(), more: Some((size, after)), skips: 0 }
    }

    fn close(&mut self) {
        self.page.clear();
        self.more = None;
    }
}

impl<'a> Queues<'a> {
    pub fn new(
        tx: &'a Tx,
        tenant: Option<&'a str>,
        first_page: usize,
        assignees: impl Iterator<Item = Option<&'a str>>,
    ) -> Self {
        let size = first_page.clamp(1, 64) as u32;
        let queues: Vec<_> =
            assignees.map(|assignee| Queue::new(assignee, None, size, None)).collect();
        let unread = (0..queues.len()).collect();
        Self { tx, tenant, queues, heads: BinaryHeap::new(), unread, current: 0 }
    }

    pub fn pop(&mut self) -> Result<Option<Task>> {
        self.tx.read_ahead(|| self.unread.iter().try_for_each(|&at| self.next_page(at).map(drop)));
        for at in std::mem::take(&mut self.unread) {
            self.fill(at)?;
            let head = self.queues[at].page.front();
            self.heads.extend(head.map(|task| (task.priority, Reverse(task.id.0), at)));
        }
        while let Some((.., at)) = self.heads.pop() {
            // A queue that was closed has no task left.
            if let Some(task) = self.queues[at].page.pop_front() {
                self.current = at;
                self.unread.push(at);
                return Ok(Some(task));
            }
        }
        Ok(None)
    }

    /// `None` if the queue needs none yet, or has no more.
    fn next_page(&self, at: usize) -> Result<Option<Vec<Task>>> {
        let Queue { assignee, lane, page, more, .. } = &self.queues[at];
        let Some((size, after)) = more else { return Ok(None) };
        if !page.is_empty() {
            return Ok(None);
        }
        Ok(Some(match lane {
            None => self.tx.queue(*assignee, self.tenant, after.as_ref(), *size)?,
            Some(lane) => self.tx.lane(*assignee, lane, self.tenant, after.as_ref(), *size)?,
        }))
    }

    fn fill(&mut self, at: usize) -> Result<()> {
        let Some(page) = self.next_page(at)? else { return Ok(()) };
        let queue = &mut self.queues[at];
        queue.more = queue.more.take().and_then(|(size, _)| {
            let last = page.get(size as usize - 1)?;
            Some(((size * 4).min(1024), Some(last.clone())))
        });
        queue.page = page.into();
        Ok(())
    }

    /// Passes over the further tasks that would be skipped as `task`, the last one popped, was.
    pub fn skip(&mut self, task: &Task, reach: Reach) -> Result<()> {
        let queue = &mut self.queues[self.current];
        let assignee = queue.assignee;
        queue.skips += 1;
        match (reach, &queue.lane) {
            (Reach::All, _) => {
                self.queues
                    .iter_mut()
                    .filter(|queue| queue.assignee == assignee)
                    .for_each(Queue::close);
            }
            (Reach::Lane, Some(Lane::Alike(_))) | (_, Some(Lane::BackingOff)) => queue.close(),
            (_, None) if queue.skips >= MOST_SKIPS => {
                queue.close();
                for lane in self.tx.lanes(assignee)? {
                    self.unread.push(self.queues.len());
                    self.queues.push(Queue::new(assignee, Some(lane), 1, Some(task.clone())));
                }
            }
            _ => {}
        }
        Ok(())
    }
}
