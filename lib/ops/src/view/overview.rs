//! The whole board in figures and short lists.

use super::needs::{self, LISTED, Need};
use super::{Card, Counts, words};
use kb_board::rules::money::Spending;
use kb_board::store::TaskFilter;
use kb_board::time::Time;
use kb_board::{Board, Pause, Status, TaskId, Tx};
use kb_host::Home;
use schemars::JsonSchema;
use serde::Serialize;

#[derive(Serialize, JsonSchema)]
pub struct Overview {
    pub at: Time,
    pub counts: Counts,
    /// Of blocked tasks and of those in review, here and below, only the first 100. The counts say how many there are.
    pub needs_you: Vec<Need>,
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
    pub fn figures(tx: &Tx, tenant: Option<&str>) -> kb_board::Result<Self> {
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
            counts: Counts(tx.counts(tenant)?),
            paused: tx.pauses()?.into_iter().filter_map(shown).collect(),
            cost_today_usd: costs.iter().fold(0.0, |sum, (_, cost)| sum + cost),
            costs,
            disk: None,
            needs_you: Vec::new(),
            running: Vec::new(),
            review: Vec::new(),
            landing: Vec::new(),
            blocked: Vec::new(),
        })
    }

    /// With no lists but `needs_you`.
    pub fn with_needs(
        home: &Home,
        board: &mut Board,
        tenant: Option<&str>,
    ) -> anyhow::Result<Self> {
        let needs_you = needs::list(home, board, tenant, LISTED)?;
        Ok(Self { needs_you, ..board.read(|tx| Self::figures(tx, tenant))? })
    }

    pub fn read(home: &Home, board: &mut Board, tenant: Option<&str>) -> anyhow::Result<Self> {
        let figures = Self::with_needs(home, board, tenant)?;
        let filter = TaskFilter { tenant: tenant.map(Into::into), ..TaskFilter::outlines() };
        Ok(board.read(|tx| {
            let column = |status, limit| Card::column(tx, status, &filter, TaskId(0), limit);
            Ok(Self {
                running: column(Status::Running, u32::MAX)?,
                review: column(Status::Review, LISTED)?,
                landing: column(Status::Landing, LISTED)?,
                blocked: column(Status::Blocked, LISTED)?,
                ..figures
            })
        })?)
    }

    /// How many things need a person, those left out of `needs_you` included.
    pub fn need_count(&self) -> usize {
        let beyond = |status| (self.counts.of(status) as usize).saturating_sub(LISTED as usize);
        self.needs_you.len() + beyond(Status::Blocked) + beyond(Status::Review)
    }
}
