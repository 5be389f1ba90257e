//! The ready tasks that this host has a profile for, in claiming order.
//!
//! Each assignee has a queue of its own, read a page at a time. So tasks that
//! nobody here can run are never read, nor is the rest of a queue that is closed.

use crate::{Result, Task, Tx};
use std::cmp::Reverse;
use std::collections::VecDeque;

pub(super) struct Queues<'a> {
    tx: &'a Tx<'a>,
    tenant: Option<&'a str>,
    queues: Vec<Queue<'a>>,
}

struct Queue<'a> {
    /// `None` for commands with no assignee.
    assignee: Option<&'a str>,
    page: VecDeque<Task>,
    /// The size of the next page, and the task that it follows.
    more: Option<(u32, Option<Task>)>,
}

impl<'a> Queues<'a> {
    pub fn new(
        tx: &'a Tx,
        tenant: Option<&'a str>,
        first_page: usize,
        assignees: impl Iterator<Item = Option<&'a str>>,
    ) -> Self {
        let queue = |assignee| Queue {
            assignee,
            page: VecDeque::new(),
            more: Some((first_page.clamp(1, 64) as u32, None)),
        };
        Self { tx, tenant, queues: assignees.map(queue).collect() }
    }

    pub fn pop(&mut self) -> Result<Option<Task>> {
        for queue in self.queues.iter_mut().filter(|queue| queue.page.is_empty()) {
            let Some((size, after)) = queue.more.take() else { continue };
            let page = self.tx.queue(queue.assignee, self.tenant, after.as_ref(), size)?;
            queue.more =
                page.get(size as usize - 1).map(|last| ((size * 4).min(1024), Some(last.clone())));
            queue.page = page.into();
        }
        let pages =
            self.queues.iter_mut().map(|queue| &mut queue.page).filter(|page| !page.is_empty());
        let first = pages.min_by_key(|page| (Reverse(page[0].priority), page[0].id));
        Ok(first.and_then(VecDeque::pop_front))
    }

    /// Passes over all further tasks of this task's assignee.
    pub fn close(&mut self, task: &Task) {
        self.queues.retain(|queue| queue.assignee != task.assignee.as_deref());
    }
}
