//! `kb status`: the board on one screen.

mod metrics;

use super::card::{Card, draw_cards};
use super::counts::Counts;
use super::screen::{self, Screen, Tone};
use crate::context::Context;
use anyhow::Result;
use kb_board::rules::money::Spending;
use kb_board::store::TaskFilter;
use kb_board::time::Time;
use kb_board::{Pause, Status, TaskId, Tx};
use kb_cli::output;
use serde::Serialize;

/// Of each list but that of the running tasks. The counts say how many there are.
const LISTED: u32 = 100;

kb_board::names! {
    pub enum Format { Text = "text", Json = "json", Prometheus = "prometheus" }
}

#[derive(clap::Args, Default)]
pub struct Show {
    /// text, json or prometheus [default: text on a terminal, or else json]
    #[arg(long)]
    format: Option<Format>,
}

#[derive(Serialize)]
pub struct Overview {
    at: Time,
    pub counts: Counts,
    running: Vec<Card>,
    review: Vec<Card>,
    blocked: Vec<Card>,
    pub paused: Vec<ShownPause>,
    pub cost_today_usd: f64,
    #[serde(skip)]
    costs: Vec<(String, f64)>,
}

#[derive(Serialize)]
pub struct ShownPause {
    /// `None` for the whole board.
    profile: Option<String>,
    until: Option<Time>,
    pub reason: String,
    #[serde(skip)]
    pub record: Pause,
}

impl Show {
    pub fn run(self, cx: &Context) -> Result<()> {
        let overview = cx.home.open()?.read(Overview::read)?;
        match self.format.unwrap_or(if cx.for_person { Format::Text } else { Format::Json }) {
            Format::Json => output::json([overview]),
            Format::Prometheus => {
                output::prose(&overview.metrics(&cx.home.path().display().to_string()))
            }
            Format::Text => {
                let rows = screen::size().1;
                let fitting = (2..rows)
                    .rev()
                    .map(|most| overview.draw(cx, most))
                    .find(|screen| screen.height() < rows);
                fitting.unwrap_or_else(|| overview.draw(cx, 1)).print().map(drop)
            }
        }
    }
}

impl Overview {
    /// With no lists of tasks.
    pub fn figures(tx: &Tx) -> kb_board::Result<Self> {
        let shown = |pause: Pause| {
            let until = pause.until.filter(|&until| until > tx.now.wall && pause.reason.is_none());
            let reason = pause.reason.clone().or(until.map(|until| {
                format!("rate limited for {} more", crate::table::span(until.since(tx.now.wall)))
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
            running: Vec::new(),
            review: Vec::new(),
            blocked: Vec::new(),
        })
    }

    fn read(tx: &Tx) -> kb_board::Result<Self> {
        let column =
            |status, limit| Card::column(tx, status, &TaskFilter::default(), TaskId(0), limit);
        Ok(Self {
            running: column(Status::Running, u32::MAX)?,
            review: column(Status::Review, LISTED)?,
            blocked: column(Status::Blocked, LISTED)?,
            ..Self::figures(tx)?
        })
    }

    /// With at most `most` tasks in each list.
    fn draw(&self, cx: &Context, most: usize) -> Screen {
        let mut screen = Screen::default();
        if self.counts.total() == 0 {
            screen.line(&[(Tone::Plain, "The board is empty. To add a task:")]);
            screen.command("  ", &(cx.home.command("add") + " -- make test"));
        }
        self.counts.draw(&mut screen);
        if self.cost_today_usd > 0.0 {
            screen
                .line(&[(Tone::Plain, &format!("${:.2} spent today (UTC)", self.cost_today_usd))]);
        }
        let lists = [
            (Status::Running, "Running", &self.running),
            (Status::Review, "To review", &self.review),
            (Status::Blocked, "Blocked", &self.blocked),
        ];
        for (status, heading, cards) in lists.into_iter().filter(|(_, _, cards)| !cards.is_empty())
        {
            screen.heading(heading);
            let shown = &cards[..cards.len().min(most)];
            draw_cards(&mut screen, shown);
            if let more @ 1.. = self.counts.of(status) - shown.len() as i64 {
                screen.line(&[(
                    Tone::Faint,
                    &format!(
                        "  and {more} more: {}",
                        cx.home.command(format_args!("list --status {status}"))
                    ),
                )]);
            }
        }
        if !self.paused.is_empty() {
            screen.heading("Paused");
        }
        for pause in &self.paused {
            screen.line(&[
                (Tone::Of(Status::Blocked), &format!("  {}: ", pause.record.who())),
                (Tone::Plain, &pause.reason),
            ]);
            screen.command("  ", &cx.home.command(pause.record.remedy()));
        }
        screen
    }
}
