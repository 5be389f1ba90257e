//! What each profile has landed, and what that has cost.

use kb_board::time::Time;
use kb_board::{Outcome, Result, RunKind, Task, Tx};
use kb_ops::view::words::one_line;
use schemars::JsonSchema;
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

#[derive(Default, Serialize, JsonSchema)]
pub struct Yield {
    profile: String,
    /// The tasks with a target that it has worked on, and those of them that landed with its work.
    tasks: u32,
    landed: u32,
    /// Of all its attempts at those tasks, whether or not they landed.
    cost_usd: f64,
    cost_per_landed_usd: Option<f64>,
}

#[derive(Default)]
pub struct Tally(BTreeMap<String, Yield>);

impl Tally {
    pub fn add(&mut self, tx: &Tx, task: &Task, since: Time) -> Result<()> {
        if task.target().is_none() || task.is_goal() {
            return Ok(());
        }
        let mut runs = tx.runs(task.id)?;
        runs.retain(|run| run.kind == RunKind::Worker && !run.is_futile());
        let author =
            runs.iter().rfind(|run| run.outcome == Some(Outcome::Completed)).or(runs.last());
        let has_landed = task.landed.as_ref().is_some_and(|landed| landed.at >= since);
        for name in BTreeSet::from_iter(runs.iter().flat_map(|run| &run.profile)) {
            let own = runs.iter().filter(|run| run.profile.as_ref() == Some(name));
            let one = self.0.entry(name.clone()).or_default();
            one.tasks += 1;
            one.landed += u32::from(
                has_landed && author.is_some_and(|run| run.profile.as_ref() == Some(name)),
            );
            one.cost_usd += own.filter_map(|run| run.usage.cost_usd).sum::<f64>();
        }
        Ok(())
    }

    pub fn yields(self) -> Vec<Yield> {
        let finish = |(profile, one): (String, Yield)| {
            let cost_per_landed_usd =
                (one.landed > 0).then(|| one.cost_usd / f64::from(one.landed));
            Yield { profile, cost_per_landed_usd, ..one }
        };
        self.0.into_iter().map(finish).collect()
    }
}

impl fmt::Display for Yield {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Profile {}: {} of {} landed", one_line(&self.profile), self.landed, self.tasks)?;
        match self.cost_per_landed_usd {
            _ if self.cost_usd <= 0.0 => Ok(()),
            Some(each) => write!(f, ", at ${each:.2} for each"),
            None => write!(f, ", for ${:.2}", self.cost_usd),
        }
    }
}
