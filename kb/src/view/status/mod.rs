//! `kb status`: the board on one screen.

mod disk;
mod metrics;

use super::card::draw_cards;
use super::counts::draw_counts;
use super::need::draw_need;
use super::screen::{self, Screen, Tone};
use crate::context::Context;
use anyhow::Result;
use kb_board::Status;
use kb_cli::output;
use kb_ops::view::{Disk, Overview};

kb_board::names! {
    pub enum Format { Text = "text", Json = "json", Prometheus = "prometheus" }
}

/// So many are shown even if the screen is too small for them.
const FEWEST_NEEDS: usize = 3;

#[derive(clap::Args, Default)]
pub struct Show {
    /// text, json or prometheus [default: text on a terminal, or else json]
    #[arg(long)]
    format: Option<Format>,
    /// Only this tenant's tasks
    #[arg(long)]
    tenant: Option<String>,
    /// Show what the disk is used for, even if it is not low
    #[arg(long)]
    disk: bool,
}

impl Show {
    pub fn run(self, cx: &Context) -> Result<()> {
        let mut board = cx.home.open()?;
        let mut overview = Overview::read(&cx.home, &mut board, self.tenant.as_deref())?;
        overview.disk = Some(Disk::read(&cx.home, &mut board, self.disk)?);
        match self.format.unwrap_or(if cx.for_person { Format::Text } else { Format::Json }) {
            Format::Json => output::json([overview]),
            Format::Prometheus => {
                output::prose(&metrics::page(&overview, &cx.home.path().display().to_string()))
            }
            Format::Text => {
                let rows = screen::size().1;
                let fitting = (2..rows)
                    .rev()
                    .map(|most| draw(&overview, cx, most))
                    .find(|screen| screen.height() < rows);
                fitting.unwrap_or_else(|| draw(&overview, cx, 1)).print().map(drop)
            }
        }
    }
}

/// With at most `most` tasks in each list.
fn draw(overview: &Overview, cx: &Context, most: usize) -> Screen {
    let mut screen = Screen::default();
    if overview.counts.total() == 0 {
        screen.line(&[(Tone::Plain, "The board is empty. To add a task:")]);
        screen.command("  ", &(cx.home.command("add") + " -- make test"));
    }
    draw_counts(&mut screen, &overview.counts);
    if overview.cost_today_usd > 0.0 {
        screen
            .line(&[(Tone::Plain, &format!("${:.2} spent today (UTC)", overview.cost_today_usd))]);
    }
    let lists = [
        (Status::Running, "Running", &overview.running),
        (Status::Landing, "Landing", &overview.landing),
    ];
    for (status, heading, cards) in lists.into_iter().filter(|(_, _, cards)| !cards.is_empty()) {
        screen.heading(heading);
        let shown = &cards[..cards.len().min(most)];
        draw_cards(&mut screen, shown);
        if let more @ 1.. = overview.counts.of(status) - shown.len() as i64 {
            screen.line(&[(
                Tone::Faint,
                &format!(
                    "  and {more} more: {}",
                    cx.home.command(format_args!("list --status {status}"))
                ),
            )]);
        }
    }
    if !overview.needs_you.is_empty() {
        screen.heading(&super::need::heading(&overview.needs_you));
    }
    let shown = &overview.needs_you[..overview.needs_you.len().min(most.max(FEWEST_NEEDS))];
    shown.iter().for_each(|need| draw_need(&mut screen, need));
    if let more @ 1.. = overview.need_count() - shown.len() {
        screen.line(&[(Tone::Faint, &format!("  and {more} more"))]);
        screen.command("  ", &cx.home.command("review"));
    }
    if let Some(disk) = &overview.disk {
        disk::draw(&mut screen, disk, &cx.home);
    }
    screen
}
