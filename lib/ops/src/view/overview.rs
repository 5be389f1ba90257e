//! The whole board in figures and short lists.

use super::{Card, Counts, words};
use kb_board::rules::money::Spending;
use kb_board::store::TaskFilter;
use kb_board::time::Time;
use kb_board::{Pause, Status, TaskId, Tx};
use schemars::JsonSchema;
use serde::Serialize;

/// Of each list but that of the running tasks. The counts say how many there are.
const LISTED: u32 = 100;

#[derive(Serialize, JsonSchema)]
pub struct Overview {
    pub at: Time,
    pub counts: Counts,
    pub running: Vec<Card>,
    pub review: Vec<Card>,
    pub landing: Vec<Card>,
    pub blocked: Vec<Card>,
    pub paused: Vec<ShownPause>,
    pub cost_today_usd: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub disk: Option<super::Disk>,
    #[serde(skip)]
    pub costs: Vec<(String, f64)>,
}

#[derive(Serialize, JsonSchema)]
pub struct ShownPause {
    /// Null for the whole board.
    pub profile: Option<String>,
    pub until: Option<Time>,
    pub reason: String,
    #[serde(skip)]
    pub record: Pause,
}

impl Overview {
    /// With no lists of tasks.
    pub fn figures(tx: &Tx) -> kb_board::Result<Self> {
        let shown = |pause: Pause| {
            let until = pause.until.filter(|&until| until > tx.now.wall && pause.reason.is_none());
            let reason = pause.reason.clone().or(until.map(|until| {
                format!("{} for {} more", pause.trouble(), words::span(until.since(tx.now.wall)))
            }))?;
            Some(ShownPause {
                profile: Some(pause.scope.clone()).filter(|scope| scope != Pause::BOARD),
                until,
                reason,
                record: pause,
            })
        };
        let costs = Spending::today(tx)?.by_profile;
        Ok(Self {
            at: tx.now.wall,
            counts: Counts(tx.counts(None)?),
            paused: tx.pauses()?.into_iter().filter_map(shown).collect(),
            cost_today_usd: costs.iter().fold(0.0, |sum, (_, cost)| sum + cost),
            costs,
            disk: None,
            running: Vec::new(),
            review: Vec::new(),
            landing: Vec::new(),
            blocked: Vec::new(),
        })
    }

    pub fn read(tx: &Tx) -> kb_board::Result<Self> {
        let column =
            |status, limit| Card::column(tx, status, &TaskFilter::default(), TaskId(0), limit);
        Ok(Self {
            running: column(Status::Running, u32::MAX)?,
            review: column(Status::Review, LISTED)?,
            landing: column(Status::Landing, LISTED)?,
            blocked: column(Status::Blocked, LISTED)?,
            ..Self::figures(tx)?
        })
    }
}
