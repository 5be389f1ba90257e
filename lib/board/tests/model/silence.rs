//! Nothing waits in silence.
//!
//! Every open task either can be moved by a tick, or waits, directly or through
//! others, for something that `holdups::find` gives as needing a person.

use crate::{Model, State};
use kb_board::rules::claim::Claimer;
use kb_board::rules::holdups::{self, Holdups};
use kb_board::rules::landing::queue;
use kb_board::rules::skip::Skip;
use kb_board::rules::waiting;
use kb_board::*;
use std::collections::{BTreeMap, HashSet};

/// What an open task waits for.
#[derive(Debug, PartialEq)]
enum Awaits {
    /// A tick moves it, now or once a time has come or a run has ended.
    Tick,
    Person,
    Tasks(Vec<TaskId>),
}

/// What the board says that a tick would do, and what it says needs a person.
struct Forecast {
    holdups: Holdups,
    ready: Vec<(TaskId, Option<Skip>)>,
    due: Vec<TaskId>,
    /// The merge queues that have a run open, or would get one.
    moving_queues: HashSet<String>,
}

impl Model {
    /// Returns the tasks that a tick can move.
    pub fn check_silence(&mut self, state: &State) -> Vec<TaskId> {
        let policy = self.config.policy();
        let claimer = Claimer { policy: &policy, host: "here", assignee: None, tenant: None };
        let read = |tx: &Tx| {
            let forecast = Forecast::read(tx, claimer, state)?;
            let mut waits = BTreeMap::new();
            for task in state.tasks.iter().filter(|task| !task.status.is_final()) {
                let awaits = forecast.awaits(tx, state, task)?;
                let awaits = awaits.unwrap_or_else(|| panic!("it waits in silence: {task:#?}"));
                waits.insert(task.id, awaits);
            }
            Ok((waits, forecast.holdups))
        };
        let (waits, holdups) = self.board.read(read).unwrap();
        check_that_every_wait_ends(&waits);

        let mut stranded = holdups.stranded.iter().flat_map(|group| &group.tasks);
        if stranded.any(|&id| state.task(id).status == Status::Landing) {
            self.reached.insert("a landing behind a cancelled task");
        }
        if holdups.unclaimable.iter().any(|group| group.is_landing) {
            self.reached.insert("a landing that no host claims");
        }
        waits.into_iter().filter(|(_, awaits)| *awaits == Awaits::Tick).map(|(id, _)| id).collect()
    }
}

/// Each chain of waits must end at a tick or a person, and not in a cycle or at a finished task.
fn check_that_every_wait_ends(waits: &BTreeMap<TaskId, Awaits>) {
    let mut explained = HashSet::new();
    loop {
        let before = explained.len();
        for (id, awaits) in waits {
            match awaits {
                Awaits::Tasks(others) if !others.iter().all(|id| explained.contains(id)) => {}
                _ => _ = explained.insert(*id),
            }
        }
        if explained.len() == before {
            break;
        }
    }
    let silent = Vec::from_iter(waits.iter().filter(|(id, _)| !explained.contains(id)));
    assert!(silent.is_empty(), "these wait in silence: {silent:?}");
}

impl Forecast {
    fn read(tx: &Tx, claimer: Claimer, state: &State) -> Result<Self> {
        let open = state.landings.iter().filter(|run| run.is_open()).flat_map(|run| &run.batch);
        let next = claimer.choose_landings(tx)?;
        Ok(Self {
            holdups: holdups::find(tx, Some(claimer), None, u32::MAX)?,
            ready: claimer.explain(tx)?,
            due: tx.due(u32::MAX)?.iter().map(|task| task.id).collect(),
            moving_queues: open.chain(&next).map(Batch::queue).collect(),
        })
    }

    /// `None` if nothing accounts for its wait.
    fn awaits(&self, tx: &Tx, state: &State, task: &Task) -> Result<Option<Awaits>> {
        if self.is_listed(task) {
            return Ok(Some(Awaits::Person));
        }
        let others = waiting::awaited(tx, task)?;
        if task.landing_run().is_none() && !others.is_empty() {
            return Ok(Some(Awaits::Tasks(others)));
        }
        let is_ahead = |time| time > Some(tx.now.wall);
        let can_move = match task.status {
            Status::Running => state.runs.iter().any(|run| run.task == task.id && run.is_open()),
            Status::Todo => self.due.contains(&task.id) || is_ahead(task.not_before),
            Status::Ready => self
                .ready
                .iter()
                .any(|(id, skip)| *id == task.id && skip.as_ref().is_none_or(Skip::ends_by_itself)),
            Status::Landing => {
                self.moving_queues.contains(&queue::name_of(task))
                    || task.wait().is_some_and(|wait| is_ahead(wait.retry_at))
            }
            _ => false,
        };
        Ok(can_move.then_some(Awaits::Tick))
    }

    fn is_listed(&self, task: &Task) -> bool {
        let Holdups { pauses, unclaimable, stranded, undecided, cannot_land, on_forge } =
            &self.holdups;
        let is_paused = pauses.iter().any(|pause| pause.reason.is_some() && pause.covers(task));
        (task.status == Status::Ready && is_paused)
            || unclaimable.iter().any(|group| group.needs_person && group.tasks.contains(&task.id))
            || stranded.iter().any(|group| group.tasks.contains(&task.id))
            || on_forge.iter().any(|one| one.id == task.id)
            || undecided.iter().chain(cannot_land.values().flatten()).any(|one| one.id == task.id)
    }
}
