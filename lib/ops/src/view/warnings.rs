//! What a task's own account may not say.

use super::{Refusal, words};
use kb_board::{Task, Tx};
use schemars::JsonSchema;
use serde::Serialize;

/// Of the refusals, so many are put in words.
const MOST_DENIALS: usize = 4;

/// What a task's own account may not say.
#[derive(Clone, Default, Serialize, JsonSchema)]
pub struct Warnings {
    /// That its work is empty, not whole, or not all on its branch.
    pub caveats: Vec<String>,
    /// What its agent was refused.
    pub denials: Vec<Refusal>,
}

impl Warnings {
    pub fn of(tx: &Tx, task: &Task) -> kb_board::Result<Self> {
        let mut denials: Vec<Refusal> = Vec::new();
        for run in tx.runs(task.id)? {
            let mut new = Refusal::all(tx, &run)?;
            new.retain(|new| !denials.iter().any(|known| known.denial == new.denial));
            denials.extend(new);
        }
        Ok(Self { caveats: words::caveats(task), denials })
    }

    pub fn lines(&self) -> Vec<String> {
        let denials = self.denials.iter().take(MOST_DENIALS).map(ToString::to_string);
        self.caveats.iter().cloned().chain(denials).collect()
    }
}
