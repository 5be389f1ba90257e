//! What agents report that they spend, and the budgets that bound it.
//!
//! Cost is booked on the UTC day on which it is reported, as it is reported, so
//! a claim reads a few sums and no runs.

use super::lease;
use crate::limits::{Dollars, Limits};
use crate::time::Time;
use crate::*;

const DAY: i64 = 86_400_000;

/// Today's cost for each profile.
pub struct Spending {
    pub by_profile: Vec<(String, f64)>,
    pub resets_at: Time,
}

impl Spending {
    pub fn today(tx: &Tx) -> Result<Self> {
        let day = tx.now.wall.0.div_euclid(DAY);
        Ok(Self { by_profile: tx.spent_on(day)?, resets_at: Time((day + 1) * DAY) })
    }

    pub fn is_spent(&self, profile: Option<&str>, limits: &Limits) -> bool {
        self.left(profile, limits).is_some_and(|left| left <= 0.0)
    }

    /// The least that is left of the profile's and the board's `daily_cost`.
    pub fn left(&self, profile: Option<&str>, limits: &Limits) -> Option<f64> {
        let spent = |only: Option<&str>| -> f64 {
            self.by_profile
                .iter()
                .filter(|(name, _)| only.is_none_or(|only| only == name))
                .map(|(_, cost)| cost)
                .sum()
        };
        let budgets = [(limits.daily_cost.0, profile), (limits.board_daily_cost, None)];
        budgets
            .into_iter()
            .filter_map(|(budget, scope)| Some(budget?.less(spent(scope))))
            .reduce(f64::min)
    }
}

/// What a run that starts now may spend.
pub fn budget(tx: &Tx, run: &Run) -> Result<Option<f64>> {
    let today = Spending::today(tx)?.left(run.profile.as_deref(), &run.limits);
    Ok(today.into_iter().chain(run.limits.max_cost.0.map(|Dollars(most)| most)).reduce(f64::min))
}

/// Whether a run has used up its own `max_cost`.
pub fn is_spent(limits: &Limits, usage: &Usage) -> bool {
    limits.max_cost.0.zip(usage.cost_usd).is_some_and(|(most, cost)| most.less(cost) <= 0.0)
}

/// Records what the agent has reported so far. True if the day's budget is spent.
pub fn note_usage(tx: &Tx, lease: &Lease, usage: Usage) -> Result<bool> {
    let mut run = lease::held(tx, lease)?;
    absorb(tx, &mut run, usage)?;
    tx.save_run(&run)?;
    Ok(run.usage.cost_usd.is_some()
        && Spending::today(tx)?.is_spent(run.profile.as_deref(), &run.limits))
}

/// Only the increase is booked, so to report the same twice is harmless.
pub(super) fn absorb(tx: &Tx, run: &mut Run, usage: Usage) -> Result<()> {
    let increase = usage.cost_usd.unwrap_or(0.0) - run.usage.cost_usd.unwrap_or(0.0);
    if increase > 0.0 {
        tx.spend(
            tx.now.wall.0.div_euclid(DAY),
            run.profile.as_deref().unwrap_or_default(),
            increase,
        )?;
    }
    let cost_usd = if increase < 0.0 { run.usage.cost_usd } else { usage.cost_usd };
    run.usage = Usage { cost_usd, ..usage };
    Ok(())
}
