//! What agents report that they spend, and the budgets that bound it.
//!
//! Cost is booked on the UTC day on which it is reported, as it is reported, so
//! a claim reads a few sums and only the open runs.
//!
//! An agent that reports as it goes is stopped when the day's budget is spent. One that
//! is told a budget, and reports at its end, has a share of the rest set aside for it.

use super::lease;
use crate::limits::{Dollars, Limits};
use crate::policy::Policy;
use crate::time::Time;
use crate::*;

const DAY: i64 = 86_400_000;

/// How many of the latest runs are searched for one that shows what a token costs.
const RUNS_SEARCHED: u32 = 50;

impl Limits {
    fn has_daily_cost(&self) -> bool {
        self.daily_cost.0.is_some() || self.board_daily_cost.is_some()
    }
}

/// Today's cost for each profile.
#[derive(Default)]
pub struct Spending {
    pub by_profile: Vec<(String, f64)>,
    pub resets_at: Time,
    /// What is set aside for each open run of a profile, and not spent yet.
    set_aside: Vec<(RunId, String, f64)>,
}

impl Spending {
    pub fn today(tx: &Tx) -> Result<Self> {
        let day = tx.now.wall.0.div_euclid(DAY);
        let unspent = |run: Run| {
            let dollars = run.budget_usd.unwrap_or(0.0) - run.usage.cost_usd.unwrap_or(0.0);
            (run.id, run.profile.unwrap_or_default(), dollars.max(0.0))
        };
        Ok(Self {
            by_profile: tx.spent_on(day)?,
            resets_at: Time((day + 1) * DAY),
            set_aside: tx.runs_with_budgets()?.into_iter().map(unspent).collect(),
        })
    }

    /// As [`Spending::today`], but nothing is read if none of the policy's limits needs it.
    pub(super) fn under(tx: &Tx, policy: &Policy) -> Result<Self> {
        let mut profiles = policy.profiles.values().chain([&policy.defaults]);
        if profiles.any(|profile| profile.limits.has_daily_cost()) {
            Self::today(tx)
        } else {
            Ok(Self::default())
        }
    }

    pub fn is_spent(&self, profile: Option<&str>, limits: &Limits) -> bool {
        self.left(profile, limits).is_some_and(|left| left <= 0.0)
    }

    /// The least that is left of the profile's and the board's `daily_cost`.
    pub fn left(&self, profile: Option<&str>, limits: &Limits) -> Option<f64> {
        let budgets = [(limits.daily_cost.0, profile), (limits.board_daily_cost, None)];
        let left =
            budgets.into_iter().filter_map(|(budget, scope)| Some(budget?.less(self.spent(scope))));
        left.reduce(f64::min)
    }

    /// As [`Spending::left`], less what is set aside, and divided among the free slots
    /// of the profile and of the board.
    pub fn share(&self, profile: Option<&str>, limits: &Limits, slots: [u32; 2]) -> Option<f64> {
        let share = |(budget, scope, slots): (Option<Dollars>, Option<&str>, u32)| {
            let held = self
                .set_aside
                .iter()
                .filter(|(_, name, _)| scope.is_none_or(|scope| scope == name));
            let held: f64 = held.map(|(.., dollars)| dollars).sum();
            Some(budget?.less(self.spent(scope) + held) / f64::from(slots.max(1)))
        };
        let budgets =
            [(limits.daily_cost.0, profile, slots[0]), (limits.board_daily_cost, None, slots[1])];
        budgets.into_iter().filter_map(share).reduce(f64::min)
    }

    /// For a run that is about to be claimed.
    pub(super) fn set_aside(&mut self, profile: Option<&str>, dollars: f64) {
        self.set_aside.push((RunId(0), profile.unwrap_or_default().into(), dollars));
    }

    /// By one profile, or by all.
    fn spent(&self, profile: Option<&str>) -> f64 {
        let own =
            self.by_profile.iter().filter(|(name, _)| profile.is_none_or(|only| only == name));
        own.map(|(_, cost)| cost).sum()
    }

    /// What a run may still spend of the day: all that is left and not set aside for other
    /// runs. A delegated run draws on its caller's share.
    fn open_to(mut self, run: &Run) -> Option<f64> {
        self.set_aside.retain(|(id, ..)| *id != run.id && Some(*id) != run.parent_run);
        self.share(run.profile.as_deref(), &run.limits, [1, 1])
    }
}

/// What a run that starts now may spend.
pub fn budget(tx: &Tx, run: &Run) -> Result<Option<f64>> {
    let today = match run.budget_usd {
        Some(share) => Some(share),
        None if !run.limits.has_daily_cost() => None,
        None => Spending::today(tx)?.open_to(run),
    };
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
        && Spending::today(tx)?.open_to(&run).is_some_and(|left| left <= 0.0))
}

/// Only the change is booked, so to report the same twice is harmless. A cost falls only
/// when the agent's own figure takes the place of an estimate.
pub(super) fn absorb(tx: &Tx, run: &mut Run, mut usage: Usage) -> Result<()> {
    let change = usage.cost_usd.unwrap_or(0.0) - run.usage.cost_usd.unwrap_or(0.0);
    let corrects = run.usage.cost_estimated && !usage.cost_estimated && usage.cost_usd.is_some();
    if change < 0.0 && !corrects {
        usage.cost_usd = run.usage.cost_usd;
        usage.cost_estimated = run.usage.cost_estimated;
    } else if change != 0.0 {
        let profile = run.profile.as_deref().unwrap_or_default();
        tx.spend(tx.now.wall.0.div_euclid(DAY), profile, change)?;
    }
    run.usage = usage;
    Ok(())
}

/// An agent that gives its cost only at its end gives none if it is killed. With no
/// `prices`, its tokens are then taken to cost what they did in the profile's latest run.
pub(super) fn estimate_missing_cost(tx: &Tx, run: &mut Run) -> Result<()> {
    let (Some(tokens @ 1..), None) = (run.usage.tokens, run.usage.cost_usd) else { return Ok(()) };
    let rate = |other: Run| {
        let is_alike =
            other.profile == run.profile && other.agent == run.agent && !other.usage.cost_estimated;
        let tokens = other.usage.tokens.filter(|&tokens| is_alike && tokens > 0)?;
        Some(other.usage.cost_usd? / tokens as f64)
    };
    let Some(rate) = tx.recent_runs(Time(0), RUNS_SEARCHED)?.into_iter().find_map(rate) else {
        return Ok(());
    };
    let cost_usd = Some((rate * tokens as f64 * 1e6).round() / 1e6);
    absorb(tx, run, Usage { cost_usd, cost_estimated: true, ..run.usage.clone() })
}
