//! A goal: a task whose worker plans other tasks, and which is done when they are.

use crate::limits::Dollars;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::num::NonZeroU32;

/// What makes a task a goal. The check of its tasks' combined work is its `verify`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Plan {
    /// A plan needs no person's word.
    pub yes: bool,
    /// After this many plans, or once this much is spent, a failed check blocks the goal.
    pub max_rounds: NonZeroU32,
    pub max_cost: Option<Dollars>,
    /// How many plans have been accepted since a person last sent it back to the queue.
    pub rounds: u32,
}

impl Plan {
    pub fn new(yes: bool, max_rounds: Option<NonZeroU32>, max_cost: Option<Dollars>) -> Self {
        let max_rounds = max_rounds.unwrap_or(NonZeroU32::new(3).unwrap());
        Self { yes, max_rounds, max_cost, rounds: 0 }
    }
}

crate::names! {
    /// What keeps a task in `todo`, beside its parents and its time.
    pub enum Hold {
        /// It is part of a plan that has not been accepted.
        Draft = "draft",
        /// It is a goal, and waits for its tasks.
        Tasks = "tasks",
    }
}
